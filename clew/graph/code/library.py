"""What is known of builtins and other projects' code: mostly which of our values come back out of them."""

import tomllib
from importlib.resources import files

from clew.graph.code.values import Foreign, Function, Space, Type, Values, instances, light, union, unnamed

_SAID = tomllib.loads((files("clew.graph.code") / "library.toml").read_text("utf-8"))
TYPES, _METHODS, _FUNCTIONS, _RESULTS = (
    {name: sort for sort, names in _SAID[section].items() for name in names.split()}
    for section in ("types", "methods", "functions", "results")
)
FINAL, _WIDER = ({name: wider.split() for name, wider in _SAID[section].items()} for section in ("final", "wider"))
_MAPS = ("map", "dict", "mapping", "record", "dictionary", "entry")
SOMETHING: Values = (Foreign(""),)
"""Not ours, whatever it is."""


def container(name: str, *arguments: Values) -> Values:
    return (Foreign(name, light(arguments)),)


def applied(generic: Foreign, arguments: list[Values]) -> Values:
    sort = TYPES.get(generic.name)
    if sort == "unions":
        return union(it for argument in arguments for it in argument)
    if sort == "transparent" and arguments:
        return arguments[0]
    return container(generic.name, *arguments)


def element(of: Foreign) -> Values:
    if not of.arguments:
        return ()
    return of.arguments[-1] if _is_map(of) else of.arguments[0]


def each(of: Foreign) -> Values:
    """A loop over a map gives keys in some languages, and pairs in others."""
    if _is_map(of) and len(of.arguments) == 2:
        return of.arguments[0] + container("tuple", *of.arguments)
    return element(of)


def item(of: Foreign, position: int) -> Values:
    if of.name.lower() == "tuple":
        return of.arguments[position] if position < len(of.arguments) else ()
    return element(of) if of.arguments else () if of.name else SOMETHING


def returned(callee: Foreign, arguments: list[Values], dynamic: bool) -> Values:
    name, first = callee.name, arguments[0] if arguments else ()
    holder = callee.of[0] if callee.of else None
    if callee.arguments and (name in ("type", "Type") or TYPES.get(name) == "functions"):
        return callee.arguments[-1]
    if isinstance(holder, Foreign) and (holder.arguments or holder.name.lower() in ("list", "dict", "map", "set")):
        if name in _METHODS:
            return _from_container(holder, name)
    elif isinstance(holder, Type):
        if _METHODS.get(name) == "same" or name in ("valueOf", "default"):
            return callee.of
        if name == "values":
            return container("array", callee.of)
    elif isinstance(holder, Foreign) and name == "new":
        return applied(holder, [first])
    elif sort := _FUNCTIONS.get(name):
        return SOMETHING if sort == "plain" else _from_function(sort, first)
    elif name in ("enumerate", "zip"):
        items = [_from_function("element", it) for it in arguments]
        return container("list", container("tuple", *[SOMETHING] * (name == "enumerate"), *items))
    if name in _RESULTS and not dynamic:
        return container(_RESULTS[name])
    if name[:1].isupper() and dynamic:
        return container(name)
    # Code that does not know our types can only give back what it was given.
    return SOMETHING if all(map(_is_foreign, [*arguments, *([callee.of] if callee.of else [])])) else ()


def holds_ours(values: Values) -> bool:
    held = (inner for it in values if isinstance(it, Foreign) for argument in it.arguments for inner in argument)
    return any(isinstance(it, Type) for it in held)


def wider(name: str) -> list[str]:
    return FINAL.get(name) or next((types for ending, types in _WIDER.items() if name.endswith(ending)), [])


def _from_container(holder: Foreign, method: str) -> Values:
    match _METHODS[method]:
        case "element":
            return element(holder)
        case "same":
            return (holder,)
        case "values" | "iterator" as sort:
            return container("Collection" if sort == "values" else "Iterator", element(holder))
        case "keys":
            return container("Set", *holder.arguments[:1])
    pair = holder.arguments if _is_map(holder) else (SOMETHING, element(holder))
    return container("Set", container("Entry" if method == "entrySet" else "tuple", *pair))


def _from_function(sort: str, first: Values) -> Values:
    if sort in ("same", "cast"):
        return instances(first) if sort == "cast" else first
    if sort == "holding":
        return container("List", first)
    elements = union(inner for it in first if isinstance(it, Foreign) for inner in each(it))
    return elements if sort == "element" else container("list", elements)


def _is_map(value: Foreign) -> bool:
    return value.name.lower().endswith(_MAPS)


def _is_foreign(values: Values) -> bool:
    known = unnamed(values)
    return bool(known) and all(
        isinstance(it, Space) or (not isinstance(it, Type | Function) and _holds_only_foreign(it)) for it in known
    )


def _holds_only_foreign(value: object) -> bool:
    return isinstance(value, Foreign) and value.name != "lambda" and all(map(_is_foreign, value.arguments))
