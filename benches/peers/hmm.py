"""hmmlearn on a log of chain.vss. Usage: hmm.py likelihood|viterbi STATES LOG

Prints the seconds from reading the log to the answer, and the log-likelihood or the state at each row.
"""

import sys
import time

import numpy as np
from hmmlearn.hmm import GaussianHMM


def chain(states: int) -> GaussianHMM:
    """The chain from one sample to the next, a unit of time later."""
    unmixed = np.exp(-0.05 * states / (states - 1))
    model = GaussianHMM(states, implementation="scaling")
    model.transmat_ = unmixed * np.eye(states) + (1 - unmixed) / states
    model.startprob_ = model.transmat_[0]
    model.means_ = np.arange(states, dtype=float).reshape(-1, 1)
    model.covars_ = np.full((states, 1), 0.25**2)
    return model


def main(job: str, states: str, log: str) -> None:
    start = time.perf_counter()
    model = chain(int(states))
    levels = np.loadtxt(log, delimiter=",", skiprows=1, usecols=1, ndmin=2)
    answer = [model.score(levels)] if job == "likelihood" else model.decode(levels)[1]
    print(time.perf_counter() - start, *answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
