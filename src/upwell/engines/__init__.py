"""Talking to a live OpenSearch, Elasticsearch or Solr."""
