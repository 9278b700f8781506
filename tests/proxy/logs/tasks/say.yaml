task: toy_say
dataset_path: json
dataset_kwargs: { data_files: { test: sums.jsonl } }
test_split: test
output_type: generate_until
doc_to_text: q
doc_to_target: word
metric_list: [{ metric: exact_match }]
filter_list:
  - { name: plain, filter: [{ function: take_first }] }
  - { name: loud, filter: [{ function: uppercase }, { function: take_first }] }
