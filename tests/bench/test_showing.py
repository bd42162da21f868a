from synovia.bench.showing import PAGE, current_page


def test_the_docs_give_the_figures_of_the_results_files():
    assert PAGE.read_text(encoding="utf-8") == current_page(), "Run 'make benchmark-page'."
