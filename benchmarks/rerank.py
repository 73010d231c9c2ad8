"""What the cross-encoder adds to the time of a `--graph` search, and how that search compares with mem0's.

python benchmarks/rerank.py RUNBOOKS... [--mem0 LOCOMO] [--sample 200]

`--mem0` needs the environment that versus_mem0.py describes.
"""

from functools import partial
from pathlib import Path
from statistics import mean, median

from stores import NOW, arguments, in_turns, open_store, sample, scored
from versus_mem0 import compare


def cost(data: Path, most: int | None) -> None:
    def search(text: str, namespace: str, rerank: bool) -> list:
        return memory.search(text, namespaces=[namespace], now=NOW, graph=True, rerank=rerank).results

    asked = sample([question for _, question in scored(data)], most)
    with open_store(data) as memory:
        _, times = in_turns({"plain": partial(search, rerank=False), "default": partial(search, rerank=True)}, asked)
    plain, default = times["plain"], times["default"]
    print(
        f"{f'{data.name} ({len(asked)})':<20}{mean(plain):>15.1f}{mean(default):>12.1f}"
        f"{mean(default) / mean(plain):>9.1f}x{median(default) / median(plain):>11.1f}x",
        flush=True,
    )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--mem0", type=Path, metavar="DATA", help="also compare with mem0 on this folder")
    parser.add_argument("--sample", type=int, default=200, help="the most questions to take from one folder")
    options = parser.parse_args()
    print(f"{'--graph':<20}{'--no-rerank ms':>15}{'default ms':>12}{'by mean':>10}{'by median':>12}")
    for data in options.data:
        cost(data, options.sample)
    if options.mem0:
        compare(options.mem0, options.sample)


if __name__ == "__main__":
    main()
