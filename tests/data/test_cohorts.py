import ast
import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from synovia.data.cohorts import load_prepared
from synovia.runs import Layout


def test_prepared_scans_can_be_loaded_on_threads_that_switch_amid_a_header(tmp_path):
    layout = Layout(tmp_path)
    layout.cache.mkdir()
    np.savez(layout.prepared_file("a"), image=np.ones((2, 3)))

    def load(depth):  # the parser's shared count of its depth is what goes wrong
        return load(depth - 1) if depth else load_prepared(layout, "a", ["image"])

    def give_way(*_):
        if sys._getframe(1).f_code is ast.parse.__code__:
            time.sleep(0.002)

    thresholds = gc.get_threshold()
    gc.set_threshold(3, 10**6)
    gc.callbacks.append(give_way)
    try:
        with ThreadPoolExecutor(4) as pool:
            loaded = list(pool.map(load, range(20)))
    finally:
        gc.callbacks.remove(give_way)
        gc.set_threshold(*thresholds)
    assert np.sum(loaded) == 20 * 6
