"""Notes that are saved one month after another."""

NPM, PNPM = "Use npm", "We switched to pnpm; never run npm install"


def in_months(store, *texts, **fields):
    return [store.remember(text, created_at=f"2026-{month:02}-01", **fields) for month, text in enumerate(texts, 1)]


def later_of(store, memory, **options):
    return [(later.text, later.verdict) for later in store("details", id=memory.id, **options).later]


def timeout(seconds):
    return f"The upload timeout is {seconds} seconds."
