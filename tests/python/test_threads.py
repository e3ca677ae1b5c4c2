"""Threads, signals and forks. With 2**62 steps, the fixture's while_loop never ends."""

import faulthandler
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from arrays import ArrayCase

import taper
from common import Case, model

X = np.ones((4, 3), np.float32)
FOREVER = 2**62


class Concurrency(ArrayCase, Case):
    def setUp(self):
        self.looping = taper.load(model("control_flow"))
        faulthandler.dump_traceback_later(120, exit=True)
        self.addCleanup(faulthandler.cancel_dump_traceback_later)

    def start_endless_call(self):
        """Gives a function that cancels it."""
        pool = self.enterContext(ThreadPoolExecutor(1))
        call = pool.submit(self.looping, X, FOREVER)
        time.sleep(0.2)

        def cancel():
            while not call.done():
                self.looping.cancel()
            return call.exception()

        self.addCleanup(cancel)
        return cancel

    def assert_ctrl_c_ends(self, *args):
        # A background job starts with the signal ignored.
        self.addCleanup(
            signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler)
        )
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        with self.assertRaises(KeyboardInterrupt):
            self.looping(*args)

    def test_other_threads_run_during_a_call_and_can_cancel_it(self):
        cancel = self.start_endless_call()
        self.assert_answers(self.looping.session(), "control_flow", 0)
        self.assertIsInstance(cancel(), taper.Cancelled)
        self.assert_answers(self.looping, "control_flow", 0)

    def test_ctrl_c_ends_a_while_loop_and_the_wait_for_another_threads_call(self):
        self.assert_ctrl_c_ends(X, FOREVER)
        self.assert_answers(self.looping, "control_flow", 0)
        self.start_endless_call()
        self.assert_ctrl_c_ends(X, 1)

    def test_a_signal_handler_that_calls_the_same_model_is_refused(self):
        self.addCleanup(
            signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, lambda *_: self.looping(X, 1))
        )
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with self.assertRaisesRegex(taper.Error, "signal handler"):
            self.looping(X, FOREVER)

    def test_threads_may_share_one_callable(self):
        shared = taper.load(model("transformer"))
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda call: self.assert_answers(shared, "transformer", call % 3), range(400)))

    def test_a_forked_child_can_call_a_model_that_was_busy(self):
        self.start_endless_call()
        child = os.fork()
        if child == 0:
            try:
                signal.alarm(60)
                self.assert_answers(self.looping, "control_flow", 0)
                os._exit(0)
            finally:
                os._exit(1)
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_python_may_end_while_daemon_threads_are_calling(self):
        program = f"""
import threading, time, numpy, taper
def call(model):
    while True:
        model(numpy.ones((4, 3), "f4"), 1000)
for _ in range(4):
    threading.Thread(target=call, args=[taper.load({str(model("control_flow"))!r})], daemon=True).start()
time.sleep(0.3)
print("done")
"""
        self.assertEqual(self.call(sys.executable, "-c", program), "done\n")
