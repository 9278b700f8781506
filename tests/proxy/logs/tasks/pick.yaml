task: toy_pick
dataset_path: json
dataset_kwargs: { data_files: { test: sums.jsonl } }
test_split: test
output_type: multiple_choice
doc_to_text: q
doc_to_choice: options
doc_to_target: right
metric_list: [{ metric: acc }, { metric: acc_norm }]
