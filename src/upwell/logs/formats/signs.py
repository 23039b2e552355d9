"""Signs that a request is not a person's search: who sent it, and which page it asks for."""

import polars as pl

PAGE_NAMES = ("page", "page number", "page num", "page no")

_CRAWLERS = (
    r"bot\b|bot[-_/;]|crawl|spider|slurp|scrap|archiver|fetcher|preview|externalhit|externalagent|headless",
    r"phantomjs|lighthouse|pagespeed|mediapartners|google-|-google|googleother|chatgpt|perplexity|claude-|\+https?://",
    r"monitor|uptime|pingdom|statuscake|site24x7|synthetic|datadog|newrelic|nagios|check_http|zabbix|icinga|checkly",
    r"health-?check|kube-probe|googlehc|blackbox|prometheus|nikto|sqlmap|nmap|masscan|zgrab|nuclei|nessus|acunetix",
    r"^(?:curl|wget|python|aiohttp|go-http-client|java/|libwww|apachebench|ab/|k6/|postman|httpie)",
)
_PHONES_NAMED_LIKE_BOTS = "cubot"
_LATER_PAGE = (
    r"(?i)(?:(?:^|[?&])(?:p|pg|page|paged|page_?(?:no|num|number)|current_?page|start|offset|from|skip)=|/page/)"
    r"0*(?:[2-9]|[1-9]\d+)(?:[&/?#]|$)"
)


def from_crawler(agents: pl.Series) -> pl.Series:
    """Crawlers, monitors, scanners and scripts. A log has few distinct agents, so each is judged once."""
    distinct = agents.unique().drop_nulls()
    names = distinct.str.to_lowercase().str.replace_all(_PHONES_NAMED_LIKE_BOTS, "")
    return agents.is_in(distinct.filter(names.str.contains("|".join(_CRAWLERS))).implode())


def later_page(address: pl.Expr) -> pl.Expr:
    """Whether a URL asks for a page of results after the first."""
    return address.str.contains(_LATER_PAGE)
