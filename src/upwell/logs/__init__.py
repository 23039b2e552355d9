"""Log formats, each yielding searches, and the noise among them."""
