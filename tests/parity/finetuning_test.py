"""taper.Trainer beside PyTorch and PEFT."""

import copy
import json
import tempfile
import unittest
from pathlib import Path

import numpy as np
import peft
import torch
import torch.nn.functional as F
import transformers as hf
from torch import nn

import taper
from case import module

VOCABULARY = 4100
IDS = torch.randint(VOCABULARY, (4, 65), generator=torch.Generator().manual_seed(0))
X, Y = IDS[:, :-1].clone(), IDS[:, 1:].clone()


def llama(layers=2, width=64):
    torch.manual_seed(0)
    sizes = {
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "tie_word_embeddings": True,
        "use_cache": False,
    }
    config = hf.LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=width,
        intermediate_size=2 * width,
        num_hidden_layers=layers,
        **sizes,
    )
    return hf.LlamaForCausalLM(config).eval()


def export(model, *args, **kwargs):
    return torch.export.export(model, args, kwargs)


def losses_in_pytorch(model, steps):
    optimizer = torch.optim.AdamW(
        [weight for weight in model.parameters() if weight.requires_grad], 0.01, weight_decay=0
    )
    for _ in range(steps):
        loss = F.cross_entropy(model(X).logits.flatten(0, 1), Y.flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        yield loss.item()


class Finetuning(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_lora_follows_peft_which_loads_its_adapter(self):
        trainer = taper.Trainer(
            export(llama(), X), lora=4, lora_alpha=16, lora_layers=["q_proj", "mlp.*"], lr=0.01
        )
        trainer.save_adapter(self.folder)
        self.assertEqual(
            len(json.loads((self.folder / "adapter_config.json").read_text())["target_modules"]), 8
        )
        twin = peft.PeftModel.from_pretrained(llama(), self.folder, is_trainable=True)
        np.testing.assert_allclose(
            [trainer.step(X, Y) for _ in range(10)], list(losses_in_pytorch(twin, 10)), 1e-4
        )
        trainer.save_adapter(self.folder)
        trainer.save_model(self.folder / "tuned.pt2")
        want = peft.PeftModel.from_pretrained(llama(), self.folder)(X).logits
        torch.testing.assert_close(trainer.session()(X).logits, want, atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(
            torch.export.load(self.folder / "tuned.pt2").module()(X).logits, want, atol=1e-4, rtol=1e-4
        )

    def test_a_model_with_pefts_layers_trains_on_its_own_loss(self):
        adapted = peft.get_peft_model(llama(), peft.LoraConfig(r=4, target_modules=["v_proj", "o_proj"]))
        shift = module(
            lambda m, ids, labels: m.net(ids, labels=labels, shift_labels=labels).loss,
            net=copy.deepcopy(adapted),
        )
        trainer = taper.Trainer(export(shift, X, Y), loss="model", lr=0.01)
        self.assertEqual(len(trainer.weights()), 8)
        np.testing.assert_allclose(
            [trainer.step(X, Y) for _ in range(5)], list(losses_in_pytorch(adapted, 5)), 1e-4
        )

    def test_a_narrow_base_stays_narrow_and_has_pytorchs_gradients(self):
        program = export(llama(1, 1024), X)
        for width in ("bfloat16", "int8", "int4"):
            with self.subTest(width):
                base, tuned = self.folder / "base.pt2", self.folder / "tuned.pt2"
                taper.quantize(program, base, to=width)
                trainer = taper.Trainer(base, lora=2, lr=0.002)
                losses = [trainer.step(X, Y) for _ in range(3)]
                self.assertLess(losses[-1], losses[0] - 0.05)
                trainer.save_model(tuned)
                self.assertLess(tuned.stat().st_size, 1.1 * base.stat().st_size)
                trainer.backward(X, Y)
                twin = torch.export.load(tuned).module()
                F.cross_entropy(twin(X).logits.flatten(0, 1), Y.flatten()).backward()
                for name, gradient in trainer.gradients().items():
                    want = twin.get_parameter(name).grad
                    self.assertLess((torch.from_dlpack(gradient) - want).norm(), 0.05 * want.norm(), name)

    def test_under_a_limit_it_recomputes_and_gives_the_same_losses(self):
        torch.manual_seed(0)
        net = nn.Sequential(
            *(layer for _ in range(24) for layer in (nn.Linear(64, 64), nn.Dropout(0.1), nn.Tanh()))
        )
        x = torch.randn(4096, 64)
        program, other = export(net, x), export(net.eval(), x)
        free, limited = (
            taper.Trainer(program, eval_model=other, loss="mse", max_memory=limit) for limit in (0, 40 << 20)
        )
        np.testing.assert_allclose(
            [limited.step(x, x) for _ in range(3)], [free.step(x, x) for _ in range(3)], 1e-6
        )
        with self.assertRaisesRegex(taper.Error, "memory"):
            taper.Trainer(program, eval_model=other, loss="mse", max_memory=4 << 20).step(x, x)

    def test_an_auxiliary_head_and_a_data_loader(self):
        def forward(m, x):
            hidden = m.body(x).relu()
            return m.head(hidden) + 0.3 * m.aux(hidden) if m.training else m.head(hidden)

        net = module(forward, body=nn.Linear(5, 8), head=nn.Linear(8, 3), aux=nn.Linear(8, 3))
        x = torch.randn(64, 5)
        loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, x[:, :3].argmax(1)), 16)
        program = export(net, x[:16])
        del net.aux
        trainer = taper.Trainer(program, eval_model=export(net.eval(), x[:16]), lr=0.05)
        for _ in range(20):
            for batch in loader:
                trainer.step(batch)
        self.assertGreater(trainer.evaluate(loader).accuracy, 0.9)


if __name__ == "__main__":
    unittest.main()
