"""A script for `script_score`, which needs no plugin.

The trees are parameters and not code: a script may have only 65,535 bytes, the engine compiles this one once
for all models, and no name from the user's data ever becomes code.
"""

from collections.abc import Sequence
from typing import Any

from upwell.relevance.exporting.plugins import digits
from upwell.relevance.features.design import Feature
from upwell.relevance.models.forest import LEAF, Forest

SOURCE = """
List inputs = params.inputs, tests = params.tests, values = params.values;
List lefts = params.lefts, rights = params.rights;
float[] x = new float[inputs.size()];
for (int i = 0; i < x.length; i++) {
  Map input = inputs[i];
  if (input == null) { continue; }
  String name = input.signal;
  def value = null;
  if (params.query.containsKey(name)) { value = params.query[name]; }
  else if (input.containsKey('cuts')) {
    List cuts = input.cuts;
    int step = ((int) _score / (int) input.unit) % (cuts.size() + 1);
    value = step < cuts.size() ? cuts[step] : Float.MAX_VALUE;
  }
  else if (name == params.score_signal) { value = _score; }
  else if (doc[input.field].size() > 0) { value = doc[input.field].value; }
  if (value == null) { continue; }
  if (input.containsKey('equals')) {
    String text = value.toString().trim();
    x[i] = text == input['equals'] || text == input['equals'] + '.0' ? 1f : 0f;
  }
  else if (value instanceof Number) { x[i] = ((Number) value).floatValue(); }
  else if (value instanceof Boolean) { x[i] = value ? 1f : 0f; }
  else if (value instanceof String) {
    String word = value.trim().toLowerCase();
    if (word == 'true' || word == 'yes') { x[i] = 1f; }
    else { try { x[i] = Float.parseFloat(word); } catch (NumberFormatException notANumber) { x[i] = 0f; } }
    if (Float.isNaN(x[i])) { x[i] = 0f; }
  }
  else { x[i] = (float) value.toInstant().toEpochMilli(); }
}
double total = 0;
for (int root : params.roots) {
  int node = root;
  int test = tests[node];
  while (test >= 0) {
    node = x[test] <= ((Number) values[node]).floatValue() ? lefts[node] : rights[node];
    test = tests[node];
  }
  total += ((Number) values[node]).floatValue();
}
return total;
""".strip()


def painless_script(forest: Forest, features: Sequence[Feature], score_signal: str | None) -> dict[str, Any]:
    """A signal is read from `params.query`, or is the query's `_score`, or else is the field of its name."""
    used = set(forest.features.tolist()) - {LEAF}
    lefts, rights = forest.children.T.tolist()
    parameters = {
        "query": {},
        "score_signal": score_signal,
        "inputs": [_input(feature) if index in used else None for index, feature in enumerate(features)],
        "roots": forest.roots.tolist(),
        "tests": forest.features.tolist(),
        "values": [float(digits(value)) for value in forest.values],
        "lefts": lefts,
        "rights": rights,
    }
    return {"lang": "painless", "source": SOURCE, "params": parameters}


def _input(feature: Feature) -> dict[str, str]:
    level = {"equals": feature.level} if feature.kind == "equals" else {}
    return {"signal": feature.signal, "field": feature.signal, **level}
