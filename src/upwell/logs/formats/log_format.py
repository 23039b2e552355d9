"""nginx's `log_format` and Apache's `LogFormat`, as fields under nginx's names."""

import re

from upwell.errors import UpwellError

COMBINED = '$client [$time_local] "$request" $status $bytes "$http_referer" "$http_user_agent"'
"""Also fits the common format, which ends sooner, and whatever stands before or after either."""
REST = "rest"

_NAMED = dict.fromkeys(["combined", "common", "main", "vhost_combined"], COMBINED)
_APACHE = {
    "h": "$remote_addr", "a": "$remote_addr", "u": "$remote_user", "t": "[$time_local]", "r": "$request",
    "s": "$status", "m": "$request_method", "U": "$uri", "q": "$args", "%": "%",
}  # fmt: skip
_APACHE_PREFIXES = {"i": "http_", "C": "cookie_"}
_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


def fields_of(log_format: str) -> list[tuple[str, str]]:
    """Each variable, and the text that follows it. The last is all that is left of the line."""
    text = _NAMED.get(log_format.strip(), _without_directive(log_format.strip()))
    text = text.replace('\\"', '"').replace("\\t", "\t")
    if not _VARIABLE.search(text):
        text = re.sub(r"%[<>!\d,]*(?:\{([^}]*)\})?([a-zA-Z%])", _from_apache, text)
    text = _VARIABLE.sub(lambda match: f"${{{(match[1] or match[2]).lower()}}}", text)
    text = re.sub(r"\$\{(?:document_)?uri\}(?:\$\{is_args\}|\?)?\$\{(?:args|query_string)\}", "${request_uri}", text)
    start, *pieces = re.split(r"\$\{(\w+)\}", text)
    fields = list(zip(pieces[::2], pieces[1::2], strict=True))
    if not fields:
        raise UpwellError("--log-format takes nginx's $variables or Apache's %directives, in single quotes.")
    # Nothing shows where one of two adjoining variables ends, so they are one field.
    fields = [field for field in fields[:-1] if field[1]] + fields[-1:]
    return [("", start)] * bool(start) + fields + [(REST, "")] * bool(fields[-1][1])


def _without_directive(text: str) -> str:
    """A whole line of the server's configuration may be given."""
    if re.match(r"log_format\s|LogFormat\s", text):
        return "".join(piece[1:-1] for piece in re.findall(_QUOTED, text, re.DOTALL))
    return text


def _from_apache(match: re.Match[str]) -> str:
    argument, letter = match[1], match[2]
    if argument and letter in _APACHE_PREFIXES:
        variable = "$" + _APACHE_PREFIXES[letter] + re.sub(r"\W", "_", argument)
    elif argument and letter == "t":
        variable = "$time_written"
    else:
        variable = _APACHE.get(letter, f"$apache_{letter}")
    return _VARIABLE.sub(r"${\2}", variable)
