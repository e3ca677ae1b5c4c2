"""What the fuzz targets have found in whole models."""

import json

from common import TAPER, Case, forge


class Findings(Case):
    def refusal(self, command, name, *replacements):
        def edit(program, _):
            text = json.dumps(program)
            for old, new in replacements:
                self.assertIn(old, text)
                text = text.replace(old, new)
            program.update(json.loads(text))

        return self.call(TAPER, command, forge(name, self.folder / "forged.pt2", edit), status=1)

    def test_check_does_not_lower_a_graph_that_failed_halfway(self):
        self.assertIn("complex", self.refusal("check", "norm_fixed", ('"dtype": 7', '"dtype": 10')))

    def test_layer_norm_over_no_dimensions_is_refused(self):
        error = self.refusal("run", "transformer", ('{"as_ints": [8]}', '{"as_ints": []}'))
        self.assertRegex(error, r"normalized_shape is empty\s+in aten::layer_norm")

    def test_check_lowers_a_body_with_a_node_that_failed(self):
        self.assertIn("acme::linear", self.refusal("check", "control_flow", ("aten.linear", "acme.linear")))
