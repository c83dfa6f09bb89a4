"""The pages that run no script: a notebook cell and a letter."""

import re
from dataclasses import replace

import pytest

import butfor
from tests.samples import MARKUP, decision_result, prompt_result, table_result


def test_a_notebook_cell_shows_an_edited_text_clean():
    cell = re.sub("<[^>]*>", "", decision_result()._repr_html_())
    assert "Income: 900. Job: clerk." in cell
    assert "Income: 1200. Job: clerk." in cell


def test_a_notebook_cell_is_short_and_runs_no_script():
    cell = butfor.Explanations([prompt_result(f"{MARKUP} awful")] * 30)._repr_html_()
    assert cell.count("<article") == 10
    assert "<script" not in cell
    assert "30 inputs" in cell


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_a_letter_prints_on_one_page_however_many_options_there_are(browser, paper):
    row = {f"Balance of Household Account Number {n}": 12_000 for n in range(4)}
    answers = [
        table_result(row, **dict.fromkeys(list(row)[: 1 + n % 4], n)).counterfactuals[0]
        for n in range(30)
    ]
    reasons = [butfor.Reason(name, value, 1.0) for name, value in row.items()]
    result = replace(table_result(), id=1, cutoff=0.5, counterfactuals=answers, reasons=reasons)
    page = browser.new_page(offline=True)
    page.set_content(result.letter())
    assert re.search(r"the best [3-9] of the 30", page.inner_text("body"))
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1
    page.close()
