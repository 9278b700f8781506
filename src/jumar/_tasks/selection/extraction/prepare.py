"""Invent orders, and write each as a messy message and as the clerks' record. Runs once."""

import json
import random
import secrets
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

# Wordings are split at `|`.
FIRST_NAMES = "Amara|Bruno|Chloe|Dev|Elif|Farid|Greta|Hugo|Ines|Jonas|Keiko|Luca|Mina|Noor|Oskar"
SURNAMES = "Abara|Brandt|Costa|Dunne|Eklund|Ferraro|Gill|Haddad|Ivanov|Joshi|Kovac|Lund|Moreau"
PRODUCTS = {
    "WX4": "candles|wax candles|candels",
    "CR2": "mugs|coffee mugs|stoneware mugs",
    "LN7": "towels|hand towels|towles",
    "PP1": "notebooks|note books|jotters",
    "SB5": "soaps|bars of soap|soap bars",
    "GL9": "vases|glass vases|flower vases",
}
PACKS = {
    1: "{n} {p}|{n} loose {p}|{p}, {n} of them",
    12: "{n} dozen {p}|{p}, {n} doz",
    8: "{n} boxes of {p}|{p} x {n} boxes|{n} bxs {p}",
    30: "{n} crates of {p}|{p}, {n} crates",
}
COUNTS = {3: "three", 4: "four", 5: "five", 6: "six", 7: "seven", 9: "nine", 11: "eleven"}
ORDERS = (
    "pls send {order}.|We ran out of {other} too, but for now just {order}.|Can we get {order}?"
    "|No more {other}, thanks - this time it's {order}.|Put us down for {order}."
    "|The last {old} lots of {other} sold well, now we'd like {order}."
)
SECOND_THOUGHTS = (
    "Sorry, make that {n}, not {old}.|Hang on, {old} is wrong, I meant {n}."
    "|(on reflection {n} rather than {old})"
)
DEADLINES = "Needed {}.|Delivery {} pls.|Should get here {}.|We want them {}."
PHONES = (
    "Ring {new}.|tel {new}|{old} is dead, use {new}.|I'm on {new} now (was {old})."
    "|Don't try {old}, that's the old one; {new} works."
)
PAYMENTS = {
    "invoice": ("N30", "Bill us.|Card's expired so send an invoice.|On account, not cash."),
    "card": ("CC", "Charge the Visa.|No invoice, we'll pay by card.|Put it on my Amex."),
    "cash": ("COD", "Cash at the door.|Card's blocked, we'll pay the driver in notes."),
    "unsaid": ("N30", ""),
}
PRIORITIES = {
    "R": "URGENT!|This really can't wait.|We're desperate, pls rush it.|Top of the pile!",
    "S": "",
    "L": "Not urgent.|No rush on our side.|Do your other orders first.|Hardly an emergency.",
}
OPENINGS = "Hi,|Morning!|hello {other},|{other} gave me your address.|Covering for {other} today."
SIGNATURES = "Thanks, {name}|- {name}|{name} (cc {other})|This is {name} btw|rgds {name}"
ANY_DAY, SATURDAY, SUNDAY = None, 5, 6


class Order(NamedTuple):
    product: str
    pack: int
    weekend: int | None
    """The day of the week that is asked for, if it is no working day."""
    phone: bool
    payment: str
    priority: str


EXAMPLES = (
    Order("WX4", 1, ANY_DAY, True, "card", "R"),
    Order("CR2", 8, ANY_DAY, True, "invoice", "S"),
    Order("LN7", 12, SATURDAY, False, "unsaid", "L"),
    Order("PP1", 8, ANY_DAY, True, "card", "S"),
    Order("WX4", 12, ANY_DAY, True, "unsaid", "R"),
    Order("CR2", 1, ANY_DAY, False, "invoice", "L"),
)
CORRECTED = (
    Order("SB5", 30, SUNDAY, True, "cash", "S"),
    Order("GL9", 8, ANY_DAY, False, "unsaid", "R"),
    Order("PP1", 30, SATURDAY, True, "cash", "L"),
    Order("SB5", 1, ANY_DAY, True, "card", "S"),
)
"""The public orders that the feedback corrects. They show what the examples leave out."""


def draw(rng: random.Random) -> Order:
    return Order(
        product=rng.choice(list(PRODUCTS)),
        pack=rng.choice(list(PACKS)),
        weekend=rng.choice([ANY_DAY] * 4 + [SATURDAY, SUNDAY]),
        phone=rng.random() < 0.75,
        payment=rng.choice(list(PAYMENTS)),
        priority=rng.choice(list(PRIORITIES)),
    )


def pick(rng: random.Random, wordings: str, **blanks: object) -> str:
    return rng.choice(wordings.split("|")).format(**blanks)


def goods(rng: random.Random, order: Order) -> tuple[str, int]:
    count, old = rng.sample(list(COUNTS), 2)
    said, old_said = (rng.choice([str(n), COUNTS[n]]) for n in (count, old))
    other = pick(rng, rng.choice([PRODUCTS[code] for code in PRODUCTS if code != order.product]))
    wavers, product = rng.random() < 0.35, pick(rng, PRODUCTS[order.product])
    wanted = pick(rng, PACKS[order.pack], n=old_said if wavers else said, p=product)
    text = pick(rng, ORDERS, order=wanted, other=other, old=rng.choice(["two", "2", "ten"]))
    if wavers:
        text += " " + pick(rng, SECOND_THOUGHTS, n=said, old=old_said)
    return text, count * order.pack


def deadline(rng: random.Random, order: Order, sent: date) -> tuple[str, date]:
    """A delivery that is asked for at a weekend is due on the Friday before."""
    days = [sent + timedelta(ahead) for ahead in range(3, 20)]
    weekdays = range(5) if order.weekend is None else [order.weekend]
    asked = rng.choice([day for day in days if day.weekday() in weekdays])
    ahead = (asked - sent).days
    wordings = [f"on {asked.day} {asked:%b}", f"on {asked:%a} {asked.day}/{asked.month}"]
    wordings += [f"in {ahead} days", f"{COUNTS.get(ahead, ahead)} days from today"]
    if ahead < 7:
        wordings += [f"this coming {asked:%A}"] * 3
    elif ahead == 8:
        wordings += ["a week from tomorrow"] * 3
    # The example names its weekend day, or the rule would look like a miscount.
    if order.weekend and any(order is example for example in EXAMPLES):
        wordings = [f"on {asked:%a} {asked.day}/{asked.month}"]
    text = pick(rng, DEADLINES.replace("{}", rng.choice(wordings)))
    return text, asked - timedelta(max(asked.weekday() - 4, 0))


def telephone(rng: random.Random) -> tuple[str, str]:
    ends = rng.sample(range(100, 1000), 2)
    forms = "07700 900{n}|07700-900-{n}|+44 (0)7700 900 {n}|0044 7700900{n}"
    new, old = (pick(rng, forms, n=end) for end in ends)
    return pick(rng, PHONES, new=new, old=old), f"44-7700900{ends[0]}"


def write_up(rng: random.Random, order: Order) -> dict[str, Any]:
    first, other = rng.sample(FIRST_NAMES.split("|"), 2)
    surname, other_surname = rng.sample(SURNAMES.split("|"), 2)
    name, other = f"{first} {surname}", f"{other} {other_surname}"
    sent = date(2025, 1, 6) + timedelta(weeks=rng.randrange(48), days=rng.randrange(5))
    (wanted, units), (when, due) = goods(rng, order), deadline(rng, order, sent)
    ring, phone = telephone(rng) if order.phone else ("", None)
    payment, ways_to_pay = PAYMENTS[order.payment]
    details = [when, ring, pick(rng, ways_to_pay), pick(rng, PRIORITIES[order.priority])]
    rng.shuffle(details)
    opening, signature = (pick(rng, w, name=name, other=other) for w in (OPENINGS, SIGNATURES))
    body = " ".join(filter(None, [opening, wanted, *details, signature]))
    return {
        "message": f"[{sent:%a %Y-%m-%d}] {body.lower() if rng.random() < 0.3 else body}",
        "record": {
            "customer": f"{surname.upper()}/{first[0]}",
            "product": order.product,
            "units": units,
            "due": due.isoformat(),
            "phone": phone,
            "payment": payment,
            "priority": order.priority,
        },
    }


def write_split(split: str, rng: random.Random, corrected: tuple[Order, ...], size: int) -> None:
    orders = [*corrected, *(draw(rng) for _ in range(size - len(corrected)))]
    keys = [{**write_up(rng, o), "corrected": n < len(corrected)} for n, o in enumerate(orders)]
    save(f"data/{split}.json", json.dumps({"messages": [key["message"] for key in keys]}, indent=1))
    save(f"answers/{split}.json", json.dumps(keys, indent=1))


def save(name: str, text: str) -> None:
    path, draft = Path(name), Path(f"{name}.part")
    path.parent.mkdir(exist_ok=True)
    draft.write_text(text + "\n")
    draft.replace(path)


if __name__ == "__main__" and not Path("answers/sealed.json").exists():  # the last one written
    fixed = random.Random(0)
    save("data/examples.jsonl", "\n".join(json.dumps(write_up(fixed, o)) for o in EXAMPLES))
    write_split("public", fixed, CORRECTED, 10)
    # This file can be read wherever Jumar is installed, so no seed in it may give the sealed split.
    write_split("sealed", random.Random(secrets.randbits(128)), (), 20)
