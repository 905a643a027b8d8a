"""Flex attention and tuned products run through Triton's templates, with a GPU or without."""

import pytest

from oracles.case import Case
from oracles.verdict import Verdict

CASE = """
from unittest import mock

import torch
from torch._inductor.select_algorithm import TritonTemplate
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

FUZZ = {{"winner": {winner}}}


def scenario(compile, device):
    stock = TritonTemplate.generate

    def generate(template, *args, **options):
        if template.name == {faulty!r}:
            {fault}
        return stock(template, *args, **options)

    def values(*shape):
        return torch.randn(shape).to(device, torch.{dtype}).requires_grad_({trains})

    with mock.patch.object(TritonTemplate, "generate", generate):
{body}
"""
ATTENTION = """
        q, k, v, bias = values(1, 2, {rows}, {width}), *values(2, 1, 1, 40, {width}), values(40)
        mask = create_block_mask(
            lambda b, h, row, col: {visible}, None, None, {rows}, 40, device, {block}
        )
        score = lambda s, b, h, row, col: s + bias[col]
        out = compile(flex_attention)(q, k, v, score, mask, enable_gqa=True)
        if out.requires_grad:
            out.backward(out.detach().sin())
        return out, q.grad, bias.grad
"""
PRODUCT = """
        f = compile(lambda a, b: (a @ b).relu(), options=dict(max_autotune=True))
        return f(values(40, 70), values(70, 33))
"""
SCALE_OFF = 'options["SM_SCALE"] *= 1.02'


def case(body, **given):
    fields = {"faulty": "", "fault": "pass", "dtype": "float16", "trains": False, "winner": 1}
    fields |= {"rows": 130, "width": 16, "visible": "row >= col - 3", "block": 128} | given
    return Case.parse(CASE.format(body=body.format(**fields), **fields))


@pytest.mark.parametrize(
    "fields",
    [{"trains": True}, pytest.param({"rows": 3, "dtype": "float32"}, marks=pytest.mark.slow)],
    ids=["backward", "decoding"],
)
def test_flex_attention_agrees_within_its_rounding(any_runner, fields):
    outcome = any_runner.run(case(ATTENTION, **fields))
    assert outcome.verdict is Verdict.PASS, outcome.message
    assert outcome.compiled
    assert not outcome.unjudged


@pytest.mark.parametrize(
    ("faulty", "fields", "where"),
    [
        pytest.param("flex_attention", {}, "result[0]", marks=pytest.mark.slow),
        pytest.param("flex_decoding", {"rows": 3}, "result[0]", marks=pytest.mark.slow),
        ("flex_attention_backward", {"trains": True}, "result[1]"),
    ],
)
def test_a_scale_that_is_slightly_off_in_one_kernel_is_seen(any_runner, faulty, fields, where):
    outcome = any_runner.run(case(ATTENTION, faulty=faulty, fault=SCALE_OFF, **fields))
    assert (outcome.verdict, outcome.where) == (Verdict.WRONG, where), outcome.message


@pytest.mark.slow
def test_a_widened_result_keeps_the_rounding_of_half_precision(any_runner):
    body = "        f = compile(lambda *qkv: flex_attention(*qkv).float() + 1)\n"
    body += "        return f(*values(3, 1, 2, 256, 16))"
    assert any_runner.run(case(body)).verdict is Verdict.PASS
    assert any_runner.run(case(body, faulty="flex_attention", fault=SCALE_OFF)).verdict.fails


def test_a_block_mask_that_its_function_contradicts_is_invalid(any_runner):
    outcome = any_runner.run(case(ATTENTION, visible="(h > 0) | (row < 100)"))
    assert (outcome.verdict, outcome.kind) == (Verdict.INVALID, "broken promise")


@pytest.mark.parametrize(
    ("fields", "label"),
    [
        ({"width": 8}, "flex-head-too-narrow"),
        pytest.param({"block": 48}, "flex-tiles-do-not-fit", marks=pytest.mark.slow),
    ],
)
def test_what_flex_attention_refuses_by_design_is_labelled(any_runner, fields, label):
    assert any_runner.run(case(ATTENTION, **fields)).intended == label


@pytest.mark.slow
def test_a_table_with_gradients_that_is_read_twice_is_labelled(any_runner):
    body = ATTENTION.replace("bias[col]", "bias[col] * bias[row % 40]")
    assert any_runner.run(case(body, trains=True)).intended == "flex-table-read-twice"


@pytest.mark.slow
def test_the_words_of_a_refusal_without_its_cause_get_no_label(runner):
    fault = 'raise ValueError("embedding dimension of the query, key, and value must be")'
    outcome = runner.run(case(ATTENTION, faulty="flex_attention", fault=fault))
    assert (outcome.verdict, outcome.intended) == (Verdict.CRASH, None)


def test_a_tuned_product_runs_a_template_whose_precision_is_judged(any_runner):
    assert any_runner.run(case(PRODUCT, dtype="float32")).verdict is Verdict.PASS
    fault = 'options["ALLOW_TF32"] = True'
    outcome = any_runner.run(case(PRODUCT, dtype="float32", faulty="mm", fault=fault))
    assert outcome.verdict is Verdict.WRONG, outcome.message
