"""The files that the sweep's jobs read: the same bytes on every machine."""

import json
import random
from collections.abc import Iterable
from pathlib import Path

ALPHABETS = {"ascii": "abcdefghijklmnopqrstuvwxyz", "other": "abcdefghilmnorstuéüñøжяλ日本語"}


def write_inputs(root: Path, alphabet: str, size: int) -> None:
    """The larger files have about 200 KB, times `size`."""
    rng = random.Random(1)
    vocabulary = ["".join(rng.choices(ALPHABETS[alphabet], k=rng.randint(3, 9))) for _ in range(1_000 * size)]

    def words(count: int) -> str:
        return " ".join(rng.choices(vocabulary, k=count))

    def write(name: str, lines: Iterable[str]) -> None:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")

    log = [
        f"10.{rng.randrange(4)}.{rng.randrange(16)}.{rng.randrange(64)} - - "
        f"[05/Mar/2026:{i // 3600 % 24:02}:{i // 60 % 60:02}:{i % 60:02} +0000] "
        f'"{rng.choice(["GET", "GET", "POST"])} /{words(1)}/{rng.randrange(9999)} HTTP/1.1" '
        f"{rng.choice([200] * 7 + [301, 404, 500])} {rng.randrange(20_000)}"
        for i in range(2_500 * size)
    ]
    write("access.log", log)
    write("short.log", log[: 100 * size])
    prose = ["" if i % 9 == 8 else words(rng.randint(4, 14)).capitalize() + "." for i in range(3_000 * size)]
    write("prose.txt", prose)
    write("short.txt", prose[: 200 * size])
    write("pairs.txt", (f"{words(1)} {rng.randrange(9)}" for _ in range(300 * size)))
    write("edited.txt", (words(5) if i % 50 == 7 else line for i, line in enumerate(prose)))
    write("long.txt", [words(300 * size)])
    write("words.txt", rng.choices(vocabulary, k=10_000 * size))
    write("numbers.txt", (str(rng.randrange(10**7)) for _ in range(10_000 * size)))
    for name in ("left.txt", "right.txt"):
        write(name, sorted(f"{word} {rng.randrange(9)}" for word in rng.choices(vocabulary, k=2_000 * size)))
    orders = [
        {"id": i, "customer": words(1), "cents": rng.randrange(50_000), "status": status, "note": words(3)}
        for i, status in enumerate(rng.choices(["paid", "paid", "open", "void"], k=1_500 * size))
    ]
    write("orders.json", [json.dumps(orders, ensure_ascii=False)])
    write("orders.jsonl", (json.dumps(order, ensure_ascii=False) for order in orders))
    write("orders.csv", [",".join(orders[0]), *(",".join(map(str, order.values())) for order in orders * 3)])
    few = [order.items() for order in orders[: 300 * size]]
    write("orders.yaml", ("- " + "\n  ".join(f"{key}: {value}" for key, value in order) for order in few))
    elements = ("".join(f"<{key}>{value}</{key}>" for key, value in order) for order in few)
    write("orders.xml", ["<orders>", *(f"<order>{element}</order>" for element in elements), "</orders>"])
    for i in range(100 * size):
        write(f"src/d{i // 25}/{words(1)}{i}.txt", [words(6) for _ in range(20)] + ["TODO"] * (i % 7 == 0))
