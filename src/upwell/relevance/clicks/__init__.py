"""Turns what people were shown and what they clicked into judgements."""
