"""`jumar init --data`: the splits, the seal, and tables as people save them."""

import csv
import gzip
import io
import json
import math
import random
import zipfile
from datetime import date, timedelta

import pyarrow as pa
import pytest
from pyarrow import parquet
from sklearn import metrics
from support.private.init import draft_table, files, score
from support.private.kernel import InputError
from support.private.project import load
from support.private.trials import read_outcome
from support.tasks import rig, write

SPLITS = ("train", "public", "sealed")


def houses(count=100, **extra):
    rng, rows = random.Random(0), []
    for n in range(count):
        area = round(rng.uniform(30, 200), 2)
        row = {
            "sold": (date(2023, 1, 1) + timedelta(n // 3 * 4)).isoformat(),
            "city": rng.choice(["Zürich", "Oslo", "New York", ""]),
            "area": area,
            "about": " ".join(rng.choices(["big", "old", "sunny", "quiet", "flat"], k=5)),
            "price": round(1000 + 30 * area + rng.gauss(0, 400), 2),
        }
        rows.append(row | {name: make(n, row) for name, make in extra.items()})
    return rows


def text(rows, delimiter=","):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([rows[0], *(row.values() for row in rows)])
    return out.getvalue()


def draft(root, table, target="price", name="t.csv", **flags):
    content = text(table) if isinstance(table, list) else table
    (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return draft_table(root, root / name, target, **flags)


def rows_of(made, split):
    return list(csv.DictReader(io.StringIO(made.files[f"splits/{split}.csv"].decode())))


def truth(made, split):
    return json.loads(made.files[f"splits/{split}_labels.json"])


def splits(made):
    return {name: content for name, content in made.files.items() if name.startswith("splits/")}


def sort_of(n, row):
    return "dear" if row["price"] > 4500 else "cheap"


def test_the_baseline_beats_guessing_and_no_copy_of_the_table_is_in_reach(root):
    rows = houses(area=lambda n, row: row["area"] if n % 20 else "")
    copies = {"old/sorted.csv": text(rows[::-1]), "data/t.gz": gzip.compress(text(rows).encode())}
    write(root, {**copies, "~$t [1].xlsx": "labels"})
    files.write(root, draft(root, rows, name="data/t.csv"))
    secrets = [*copies, "~$t [1].xlsx", "data/t.csv", "splits/public_labels.json"]
    paths = [*secrets, *(str(root / name) for name in secrets), "splits/train.csv"]
    snoop = f"""
        for path in {paths!r}:
            try:
                open(path).close()
                print("opened", path)
            except OSError:
                pass
    """
    with rig(root) as made:
        sealed = made.trial(split="sealed")
        log = made.trial(snoop).log
    assert [line for line in log.splitlines() if line.startswith("opened")] == [
        "opened splits/train.csv"
    ]
    assert sealed.score < 0.8 * load(root / "jumar.toml", {}).anchors.uninformative
    assert sealed.score == pytest.approx(math.sqrt(sum(sealed.items.values()) / 20))


def test_the_baseline_classifies_and_follows_its_seed():
    from support.private.init import fit_predict

    rows = houses()
    labels, kinds = [sort_of(0, row) for row in rows], {"area": "number", "about": "text"}
    one, again, other = (
        json.loads(json.dumps(fit_predict(rows[:70], labels[:70], rows[70:], kinds, seed)))
        for seed in (1, 1, 2)
    )
    assert one == again != other
    assert score("accuracy", one, labels[70:])["accuracy"] > 0.8


def test_each_label_stays_with_its_row_and_out_of_the_inputs(root):
    rows = houses()
    made, price = draft(root, rows), {(row["area"], row["about"]): row["price"] for row in rows}
    assert len(price) == 100
    assert made.rows == {"train": 60, "public": 20, "sealed": 20, "dropped": 0}
    for split in SPLITS[1:]:
        inputs = rows_of(made, split)
        assert list(inputs[0]) == ["sold", "city", "area", "about"]
        found = [price[float(row["area"]), row["about"]] for row in inputs]
        assert found == truth(made, split)["labels"]
    assert splits(draft(root, rows)) == splits(made) != splits(draft(root, rows, seed=1))


def test_a_file_sorted_by_class_gives_shuffled_and_balanced_splits(root):
    rows = sorted(houses(price=sort_of), key=lambda row: row["price"])
    made = draft(root, [{"": n, "ref": f"r{n}", **row} for n, row in enumerate(rows)])
    labels = truth(made, "sealed")["labels"]
    assert (made.metric, list(made.left_out)) == ("log_loss", ["Unnamed: 0", "ref"])
    assert labels != sorted(labels)
    assert abs(labels.count("dear") - sum(row["price"] == "dear" for row in rows) / 5) <= 1


def test_identical_rows_share_a_split_and_count_once(root):
    made = draft(root, houses(50) * 2)
    seen = [{(row["area"], row["about"]) for row in rows_of(made, split)} for split in SPLITS]
    assert sum(map(len, seen)) == 50
    assert len(set(truth(made, "sealed")["groups"])) == 10


def test_groups_stay_whole_and_lose_their_names(root):
    rows = houses(200, agent=lambda n, row: f"agent {n % 40}")
    made, agent = (
        draft(root, rows, group="Agent"),
        {(r["area"], r["about"]): r["agent"] for r in rows},
    )
    seen = [[agent[float(r["area"]), r["about"]] for r in rows_of(made, split)] for split in SPLITS]
    assert [len(set(agents)) for agents in seen] == [24, 8, 8]
    assert len(set(zip(seen[2], truth(made, "sealed")["groups"], strict=True))) == 8
    assert b"agent 1" not in made.files["splits/train.csv"]


def test_times_never_overlap(root):
    rows = houses(sold=lambda n, row: f"{date.fromisoformat(row['sold']):%d.%m.%Y}")
    made = draft(root, rows[::-1], time="sold")
    train, public, sealed = ([row["sold"] for row in rows_of(made, split)] for split in SPLITS)
    assert (min(train), max(sealed)) == ("2023-01-01T00:00:00", "2023-05-13T00:00:00")
    assert max(train) < min(public) <= max(public) < min(sealed)


@pytest.mark.parametrize(
    "make",
    [
        lambda n, row: row["price"],
        lambda n, row: row["price"] if n % 3 else "",
        lambda n, row: round(row["price"] * -0.19),
        lambda n, row: math.log(row["price"]),
        lambda n, row: row["price"] // 1000,
        lambda n, row: f"It went for ${row['price']:,} in the end",
        lambda n, row: houses()[n - 1]["price"],
        sort_of,
    ],
)
def test_a_column_made_from_an_amount_is_left_out(root, make):
    made = draft(root, houses(extra=make))
    assert list(made.left_out) == ["extra"]
    assert "target" in made.left_out["extra"]
    assert "extra" not in rows_of(made, "sealed")[0]


@pytest.mark.parametrize(
    "make",
    [
        lambda n, row: int(sort_of(n, row) == "dear"),
        lambda n, row: f"{sort_of(n, row)}_{n % 40}.png",
        lambda n, row: row["area"] if sort_of(n, row) == "dear" else "",
    ],
)
def test_a_column_made_from_a_class_is_left_out(root, make):
    assert list(draft(root, houses(extra=make, price=sort_of)).left_out) == ["extra"]


def test_a_target_that_columns_multiply_to_is_pointed_out(root):
    made = draft(root, houses(rate=lambda n, row: round(row["price"] / row["area"], 3)))
    assert "exactly from area, rate" in made.notes[0]


def test_rows_with_no_target_are_dropped_and_counted(root):
    made = draft(root, houses(price=lambda n, row: ["", "NA"][n] if n < 2 else row["price"]))
    assert made.rows["dropped"] == 2
    assert "1 blank, 1 'NA'" in made.notes[0]


def test_a_word_among_numbers_is_a_blank_and_is_said(root):
    made = draft(root, houses(area=lambda n, row: row["area"] if n else "#DIV/0!"))
    assert json.loads(made.files["splits/columns.json"])["inputs"]["area"] == "number"
    assert "row 2, column area: '#DIV/0!'" in made.notes[0]


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def as_parquet(rows):
    out = io.BytesIO()
    dated = [row | {"sold": date.fromisoformat(row["sold"])} for row in rows]
    parquet.write_table(pa.Table.from_pylist(dated), out)
    return out.getvalue()


SAVED = {
    "bom.csv": lambda: "\ufeff" + text(houses()),
    "title.csv": lambda: "Sales, 2023\n\n" + text(houses()),
    "german.csv": lambda: text(
        houses(area=lambda n, r: german(r["area"]), price=lambda n, r: german(r["price"]) + " €"),
        ";",
    ),
    "dollars.csv": lambda: text(houses(price=lambda n, row: f"${row['price']:,.2f}")),
    "breaks.csv": lambda: text(houses(about=lambda n, row: row["about"].replace(" ", "\n", 1))),
    "index.csv": lambda: text([{"": n, **row} for n, row in enumerate(houses())]),
    "t.csv.gz": lambda: gzip.compress(text(houses()).encode()),
    "t.parquet": lambda: as_parquet(houses()),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_saved_another_way_gives_the_same_splits(root, name):
    assert splits(draft(root, SAVED[name](), name=name)) == splits(draft(root, houses()))


def changed(column, make, delimiter=","):
    return text(houses(**{column: make}), delimiter)


@pytest.mark.parametrize(
    ("table", "flags", "cause"),
    [
        (text(houses(12)), {}, "too few rows: 12"),
        (text(houses()), {"target": "prize"}, "Did you mean 'price'"),
        (text(houses()).replace("about", "City"), {}, "two columns are named 'City'"),
        (text(houses()) + "Total,,1,,9\n", {}, "row 102.*summary"),
        (changed("price", lambda n, r: "yes"), {}, "only one class"),
        (changed("price", lambda n, r: ["yes", "Yes", "no"][n % 3]), {}, "Spell it alike"),
        (changed("price", lambda n, r: r["price"] if n else "ask"), {}, "row 2.*'ask' is not a"),
        (changed("price", lambda n, r: f"{'$€'[n % 2]}{r['price']}"), {}, "another unit"),
        (
            changed("price", lambda n, r: f"{r['price']} {'kg' if n % 2 else 'lb'}"),
            {},
            "too many for classes",
        ),
        ("k;price\n" + "".join(f"k{n % 9};1.{n + 100}\n" for n in range(50)), {}, "or thousands"),
        (changed("sold", lambda n, r: f"{n % 12 + 1}/2/2024"), {"time": "sold"}, "ambiguous"),
        (changed("sold", lambda n, r: f"{n % 28 + 1:02}022024"), {"time": "sold"}, "in its year"),
        (changed("sold", lambda n, r: r["sold"] * bool(n)), {"time": "sold"}, "gives no time"),
        (changed("city", lambda n, r: "ab"[n % 2]), {"group": "city"}, "too few groups"),
        (text(houses()), {"column": ["area=size"]}, "The roles are"),
        (text(houses()), {"metric": "r2"}, "one of rmse"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_table_that_cannot_give_a_task_names_the_cause(root, table, flags, cause):
    with pytest.raises(InputError, match=cause):
        draft(root, table, **flags)


def test_the_scores_equal_scikit_learns():
    from sklearn import metrics

    amounts, guesses = [1.0, 2.5, -4.0], [0, 3.0, 1.5]
    labels, chances = ["a", "b", "a"], [0.9, 0.6, 0.7]
    tables = [{"a": chance, "b": 1 - chance} for chance in chances]
    for name, predictions, known, expected in [
        ("rmse", guesses, amounts, metrics.root_mean_squared_error(amounts, guesses)),
        ("mae", guesses, amounts, metrics.mean_absolute_error(amounts, guesses)),
        ("log_loss", tables, labels, metrics.log_loss(labels, [[c, 1 - c] for c in chances])),
        ("accuracy", tables, labels, 2 / 3),
    ]:
        assert score(name, predictions, known)[name] == pytest.approx(expected)


@pytest.mark.parametrize(
    "predictions", [[], ["a"], [{}], [{"a": 1, "b": 1}], [{"a": 2, "b": -1}], [{"a": math.nan}]]
)
def test_false_probabilities_get_no_score(predictions):
    with pytest.raises(ValueError, match="must"):
        score("log_loss", predictions, ["a"])


def workbook(sheets):
    """The least that Excel would write."""
    main = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def cell(value):
        text = f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return text if isinstance(value, str) else f"<c><v>{value}</v></c>"

    with zipfile.ZipFile(data := io.BytesIO(), "w") as book:
        named = (f'<sheet name="{n}" sheetId="{at}" r:id="{n}"/>' for at, n in enumerate(sheets, 1))
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns="{main}" xmlns:r="{links}"><sheets>{"".join(named)}</sheets></workbook>',
        )
        link = '<Relationship Id="{1}" Type="{0}/{2}" Target="{3}"/>'
        tied = (link.format(links, n, "worksheet", f"worksheets/{n}.xml") for n in sheets)
        book.writestr(
            "xl/_rels/workbook.xml.rels", f"<Relationships>{''.join(tied)}</Relationships>"
        )
        top = link.format(links, "a", "officeDocument", "xl/workbook.xml")
        book.writestr("_rels/.rels", f"<Relationships>{top}</Relationships>")
        for name, rows in sheets.items():
            body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            book.writestr(
                f"xl/worksheets/{name}.xml",
                f'<worksheet xmlns="{main}"><sheetData>{body}</sheetData></worksheet>',
            )
    return data.getvalue()


def test_a_workbook_and_json_records_give_what_the_csv_gives(root):
    rows = houses()
    expected = splits(draft(root, rows))
    cells = [["Sales in 2023"], [*rows[0]], *([*row.values()] for row in rows)]
    lines = [json.dumps({k: v for k, v in row.items() if v or not n}) for n, row in enumerate(rows)]
    for name, content in {
        "t.xlsx": workbook({"notes": [["Read me"]], "sales": cells}),
        "t.jsonl": "\ufeff" + "\r\n".join(lines) + "\r\n\r\n",
        "t.json": json.dumps(rows, indent=2),
    }.items():
        assert splits(draft(root, content, name=name)) == expected
    twice = workbook({"old": cells[:60], "new": cells})
    with pytest.raises(InputError, match=r"old, new\. Give --sheet"):
        draft(root, twice, name="t.xlsx")
    assert splits(draft(root, twice, name="t.xlsx", sheet="new")) == expected
    with pytest.raises(InputError, match="row 101: this is not JSON"):
        draft(root, "\n".join([*lines, '{"price": 4']), name="t.jsonl")


def test_roles_are_found_and_can_be_overruled(root):
    rng, words = random.Random(1), [a + b for a in "ghijklmnop" for b in "qrstuvwxyz"]
    rows = houses(
        review=lambda n, r: "".join(chr(0x4E00 + rng.randrange(500)) for _ in range(12)),
        title=lambda n, r: " ".join(rng.sample(words, 2)),
        link=lambda n, r: f"https://{rng.choice(words)}.example/{rng.choice(words)}",
        walk=lambda n, r: f"{rng.randrange(50) / 2} min",
        patient=lambda n, r: f"Patient {n:03}",
    )
    roles = draft(root, rows).columns
    assert [roles[name] for name in [*rows[0]][5:]] == [*["text"] * 3, "number", "ignore"]
    made = draft(root, rows, column=["Patient=category", "area=ignore", "walk=text"])
    assert [made.columns[name] for name in ("patient", "area", "walk")] == [
        "category",
        "ignore",
        "text",
    ]
    assert "area" not in rows_of(made, "train")[0]


def test_a_class_may_be_named_na(root):
    def classes(names, **flags):
        made = draft(root, houses(y=lambda n, r: names[n % 3]), "y", **flags)
        return json.loads(made.files["splits/columns.json"])["classes"]

    assert classes(["EU", "NA", "APAC"]) == ["APAC", "EU", "NA"]
    assert classes(["yes", "NA", "no"]) == ["no", "yes"]
    assert classes(["yes", "NA", "no"], column=["y=category"]) == ["NA", "no", "yes"]


def test_groups_and_times_are_both_kept_apart(root):
    rows = houses(300, agent=lambda n, r: f"a{n * 7 % 30}")
    made = draft(root, rows, group="agent", time="sold")
    train, public, sealed = (rows_of(made, name) for name in SPLITS)
    for early, late in ((train, public), (public, sealed), (train, sealed)):
        assert max(row["sold"] for row in early) < min(row["sold"] for row in late)
        assert not {row["agent"] for row in early} & {row["agent"] for row in late}
    assert sum(made.rows.values()) == 300


@pytest.mark.parametrize("metric", ["auc", "f1"])
@pytest.mark.parametrize("names", [["no", "yes"], ["a", "b", "c"]])
def test_auc_and_f1_equal_scikit_learns_and_have_their_luck_counted(root, metric, names):
    rng = random.Random(2)
    labels = rng.choices(names, k=200)
    weights = [[rng.randint(1, 4) + (name == label) for name in names] for label in labels]
    table = [[weight / sum(row) for weight in row] for row in weights]
    guesses = [names[row.index(max(row))] for row in table]
    positive = "yes" if len(names) == 2 else None
    if metric == "auc":
        scores = [row[1] for row in table] if positive else table
        expected = metrics.roc_auc_score(labels, scores, multi_class="ovr")
    elif positive:
        expected = metrics.f1_score(labels, guesses, pos_label=positive)
    else:
        expected = metrics.f1_score(labels, guesses, average="macro")
    found = score(metric, [dict(zip(names, row, strict=True)) for row in table], labels, positive)
    assert found[metric] == pytest.approx(expected)
    assert read_outcome([json.dumps(found)], metric).rescored[0] == pytest.approx(expected)
    made = draft(root, houses(y=lambda n, r: labels[n]), "y", metric=metric)
    assert truth(made, "sealed").get("positive") == positive
