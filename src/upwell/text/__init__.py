"""Keys and fingerprints of queries; navigational, machine-made and personal text."""
