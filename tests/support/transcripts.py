"""Lines of the agents' transcripts."""

AT = "2026-03-14T09:30:00.000Z"


def claude(role, content, **fields):
    about = {"sessionId": "s1", "cwd": "/work/shop", "timestamp": AT}
    return {"type": role, "message": {"role": role, "content": content}, **about, **fields}


def codex_start(**fields):
    return {"timestamp": AT, "type": "session_meta", "payload": {"id": "s1", "cwd": "/work/shop", **fields}}


def codex(sort, text):
    item = {"type": sort, "content": [{"type": "text", "text": text}]}
    return {"timestamp": AT, "type": "event_msg", "payload": {"type": "item_completed", "item": item}}
