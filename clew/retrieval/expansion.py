"""Following links from the best hits, and scoring what they lead to."""

import numpy as np

from clew.graph.links import Link
from clew.retrieval.evidence import Evidence
from clew.retrieval.ranking import Path, Ranking, Signals, weighted
from clew.retrieval.rerank import passage, read
from clew.store import documents, passages, terms as T

import os
KEEP = 80


def expand(evidence: Evidence, ranking: Ranking, stage="expand") -> Ranking:
    weights, keywords, scope = evidence.weights, evidence.keywords, evidence.scope
    if stage == "expand":
        seeds = dict(ranking.top(weights.seeds))
    else:
        seeds = dict([(r, s) for r, s in ranking.top(5) if r not in evidence.seeds and r in ranking.paths][:2])
    if not seeds:
        return ranking
    evidence.seeds += seeds
    named = {n.entity.id for n in evidence.named}
    seed_titled = {row for n in evidence.named for row, role in n.rows[:20] if role == "title"}
    mask = scope.mask
    links = [l for l in evidence.indexes.graph.neighbours(list(seeds)) if l.row < len(mask) and mask[l.row] and "author" not in (l.role, l.seed_role)]
    mem = evidence.memories(list(seeds))
    with evidence.indexes.record.reading() as db:
        for s in seeds:
            if mem[s]["links"] != "[]":
                links += [Link(s, "", "", r, "mention", "doc", 2) for r in documents.linked_chunks(db, mem[s]) if scope.allows(r)]
    if not links:
        return ranking
    ents = evidence.indexes.graph.entities_of(list(seeds))
    srows = np.array(list(seeds)); sterms = keywords.by_term(srows)
    sidx = {s: i for i, s in enumerate(seeds)}
    near, early, where = {}, {}, {}
    for s in seeds:
        text = mem[s]["text"].lower()[:5000]; title = (mem[s]["title"] or "").lower()
        pos = [(p, m.idf, i) for i, m in enumerate(keywords.matches) if m.term.stem[:5] not in title for p in _all(text, m.term.stem[:5])]
        for m in ents[s]:
            at = text.find(m.mention.lower())
            if at < 0: continue
            best = {}
            for p, idf, i in pos:
                if at <= p < at + len(m.mention): continue
                d = at - p if p < at else 2 * (p - at - len(m.mention))
                best[i] = max(best.get(i, 0), np.exp(-d / 50))
            near[s, m.id] = min(sum(best.values()), 2); early[s, m.id] = np.exp(-at / 200); where[s, m.id] = at
    from collections import Counter
    abouts = Counter((l.seed, l.entity_id) for l in links if l.role == "title")
    subj = Counter((l.seed, l.entity_id) for l in links if l.role == "subject")
    def strength(l):
        base = 1 / (abouts[l.seed, l.entity_id] ** .3 * l.degree ** .1) if l.role == "title" else (0.7 if l.role == "subject" else .5) / max(l.degree - 1, 1) ** .4
        return base * (.3 if l.entity_id in named else 1)
    best = {}; count = Counter()
    for l in links:
        k = l.seed, l.row; st = strength(l); count[k] += st
        if k not in best or st > best[k][0]: best[k] = st, l
    st = np.array([v[0] for v in best.values()], np.float32); links = [v[1] for v in best.values()]
    rows = np.array([l.row for l in links]); si = np.array([sidx[l.seed] for l in links])
    terms = keywords.by_term(rows)
    covered = sterms.copy()
    for s in seeds:
        if stage != "expand": covered[:, sidx[s]] = np.maximum(covered[:, sidx[s]], keywords.by_term(np.array([ranking.paths[s].seed]))[:, 0])
    resid = np.maximum(terms - covered[:, si], 0).sum(axis=0) / keywords.attainable
    seedscore = np.array(list(seeds.values()), np.float32)[si]
    keep = np.argsort(-(st + 2 * resid + 0.05 * seedscore), kind="stable")[:KEEP]
    links = [links[i] for i in keep]; rows, si, st, terms, resid, seedscore = rows[keep], si[keep], st[keep], terms[:, keep], resid[keep], seedscore[keep]
    A = lambda f: np.array([f(l) for l in links], np.float32)
    own = dict(ranking.top(1000))
    title = A(lambda l: l.role == "title"); isnamed = A(lambda l: l.entity_id in named)
    close = evidence.closeness(rows); sclose = evidence.closeness(srows)[si]
    scov = keywords.coverage(covered)[si]
    sg: Signals = {
        "link": np.ones(len(rows), np.float32), "seed": seedscore, "seed_first": (si == 0).astype(np.float32),
        "link_title": title, "link_subject": A(lambda l: l.role == "subject"), "link_doc": A(lambda l: l.role == "doc"),
        "link_back": A(lambda l: l.seed_role == "title" and l.role != "title"),
        "link_back_subject": A(lambda l: l.seed_role == "subject"),
        "link_same": A(lambda l: l.seed_role == "title" and l.role == "title"),
        "link_degree": A(lambda l: np.log(l.degree)) * (1 - title), "link_degree_title": A(lambda l: np.log(l.degree)) * title,
        "link_homonyms": A(lambda l: np.log(max(abouts[l.seed, l.entity_id], 1))) * title,
        "link_named": isnamed, "link_more": A(lambda l: min(count[l.seed, l.row], 2)) - st,
        "link_long": A(lambda l: " " in l.entity_name) * (1 - title),
        "link_long_title": A(lambda l: " " in l.entity_name) * title,
        "link_near": A(lambda l: near.get((l.seed, l.entity_id), 0)) * (1 - isnamed),
        "link_early": A(lambda l: early.get((l.seed, l.entity_id), 0)) * (1 - isnamed),
        "seed_named": A(lambda l: l.seed in seed_titled), "seed_named_title": A(lambda l: l.seed in seed_titled) * title,
        "seed_coverage": scov, "seed_meaning": sclose,
        "link_residual": resid, "link_cover": keywords.coverage(np.maximum(terms, covered[:, si])) - scov,
        "link_words": terms.sum(axis=0) / keywords.attainable, "link_meaning": close,
        "link_own": np.maximum(A(lambda l: own.get(l.row, -12)), -12),
    }
    emb = evidence.indexes.vectors.embeddings if evidence.vector is not None else None
    if emb:
        o, V = emb.of_rows(list({*rows.tolist(), *seeds})); first = {r: i for i, r in reversed(list(enumerate(o.tolist())))}
        sg["link_alike"] = np.einsum("ij,ij->i", V[[first[l.row] for l in links]], V[[first[l.seed] for l in links]])
    paths = [Path(l.seed, "document") if l.role == "doc" else Path(l.seed, "entity", l.entity_name) for l in links]
    if stage != "expand": sg["second_hop"] = sg["link"]
    total = evidence.score(stage, rows, sg, paths)
    if evidence.plan.rerank and os.environ.get("JOINT") and stage == "expand":
        top = np.argsort(-total, kind="stable")[:8]
        m2 = evidence.memories([links[i].row for i in top])
        def lead(l):
            at = where.get((l.seed, l.entity_id), 0); t = mem[l.seed]["text"]
            a = t.rfind(". ", 0, at); b = t.find(". ", at + len(l.entity_name))
            return f"{passages.heading(mem[l.seed])}. " + t[max(a + 1, at - 250):min(b + 1 if b > 0 else len(t), at + 150)].strip()
        leads = [lead(links[i]) for i in top]
        L = read(evidence, [f"{a} {passage(evidence, m2[links[i].row])[:600]}" for a, i in zip(leads, top)] + leads)
        j, a = L[:len(top)], L[len(top):]
        def F(v):
            z = np.zeros(len(rows), np.float32); z[top] = v; return z
        s2 = {"bridged": total, "pair": F(j - j.min()), "pair_gain": F(j - a), "pair_lead": F(a - a.min()), "pair_abs": F(j), "pair_read": F(1), "pair_all": sg["link"]}
        total = evidence.score("pair", rows, s2, paths)
    evidence.base = getattr(evidence, "base", {}) | {stage: ranking}
    total = np.minimum(total, seedscore - 0.01)
    via = dict(ranking.paths)
    for i in np.argsort(total, kind="stable").tolist():
        if total[i] > own.get(links[i].row, -np.inf):
            via[links[i].row] = paths[i]
    return Ranking.of(np.concatenate([ranking.rows, rows]), np.concatenate([ranking.scores, total]), via)


def _all(text, s):
    p = text.find(s); n = 0
    while p >= 0 and n < 8:
        if p == 0 or not text[p - 1].isalnum(): yield p
        p = text.find(s, p + 1); n += 1
