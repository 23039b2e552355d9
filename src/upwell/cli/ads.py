"""Commands for advertisers."""

from upwell.cli.panels import Commands

COMMANDS: Commands = {}
