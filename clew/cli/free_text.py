"""Commands whose argument is a person's own words, which may start with a dash."""

import re

import click


class FreeText(click.Command):
    """Several words in one argument are text, as in "--force is banned". A mistyped option is still a usage error."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        takes_value = {
            name: not parameter.is_flag
            for parameter in self.get_params(ctx)
            if isinstance(parameter, click.Option)
            for name in (*parameter.opts, *parameter.secondary_opts)
        }
        flags: list[str] = []
        words: list[str] = []
        unknown: list[str] = []
        rest, previous = iter(args), ""
        for argument in rest:
            if argument == "--":
                words += rest
            elif takes_value.get(argument):
                if (value := next(rest, None)) is None:
                    return super().parse_args(ctx, [*flags, argument])  # click says what is missing
                flags += [argument, value]
            elif argument.partition("=")[0] in takes_value or (argument[:2] in takes_value and argument[2:].isdigit()):
                flags.append(argument)
            elif re.fullmatch(r"-\S+", argument):
                unknown.append(argument)
            elif previous == "--project" and words and not ctx.resilient_parsing:
                ctx.fail(f"--project means the current project and takes no value. Use --project-name {argument}.")
            else:
                words.append(argument)
            previous = argument if argument in takes_value else ""
        if len(unknown) == 1 and not words and self.may_be_text(unknown[0]):
            words, unknown = unknown, []
        return super().parse_args(ctx, [*flags, *unknown, *(["--", *words] if words else [])])

    def may_be_text(self, word: str) -> bool:
        """Whether a word that is no option of this command, and is all that was given, is its text."""
        return False


class Query(FreeText):
    def may_be_text(self, word: str) -> bool:
        return not word.startswith("--")
