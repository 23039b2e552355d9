"""One module for each format of log. `recognition.read_log` picks the one that fits."""
