"""Phones, words and sentences, and the gestures that say them."""
