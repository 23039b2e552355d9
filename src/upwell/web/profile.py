from pathlib import Path
from typing import Any

from upwell.web.relevance import profile_page


def write_profile(profile: Any, table: Any, path: Path) -> None:
    profile_page(profile, table).save(path)
