"""Commands that test forecasts."""

from upwell.cli.panels import Commands

COMMANDS: Commands = {}
