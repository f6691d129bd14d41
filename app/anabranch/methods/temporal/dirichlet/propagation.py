"""One sweep of belief propagation in the block model.

With probability μ a tie ignores communities; otherwise it stays in one. So a tie to j multiplies a node's
odds for community k by 1 + ((1 - μ) / μ') · q_j(k) / s_k, where s_k is k's share of all degree, q_j is j's
belief without this tie, and μ' = μ + r(1 - μ) allows for the part r of q_j that names no community.
The factor is 1 for a community that no neighbour is in, so the cost follows the ties and not K.
"""

from typing import NamedTuple

import numpy as np

from anabranch.jit import jit_kernel
from anabranch.methods.temporal.dirichlet.beliefs import NEGLIGIBLE, SLOTS, Beliefs
from anabranch.methods.temporal.dirichlet.ties import Ties

# A factor is divided out again by subtraction, which needs six digits to spare.
LARGEST_FACTOR = 1e10
NOTICEABLE = 0.05


class Model(NamedTuple):
    prior: Beliefs
    memory: float  # ρ: the weight of `prior`; the rest of the prior is `shares`
    shares: np.ndarray  # γ
    mixing: np.ndarray  # μ, by band
    volumes: np.ndarray  # each community's degree, kept up to date by the sweep


class Messages(NamedTuple):
    odds: np.ndarray  # a row per entry of the graph: the sender's belief without that tie, in its own slots
    differ: np.ndarray  # by node; where False, its messages are its belief and `odds` is not filled
    pending: np.ndarray  # by node: whether its inputs have moved
    free: np.ndarray  # by node: whether it is updated for that


class Tallies(NamedTuple):
    """What the sampled nodes say about the parameters."""

    ties: np.ndarray  # by band
    stray: np.ndarray  # by band: ties expected to have ignored communities
    support: np.ndarray  # by sampled node: the likelihood of its ties under `prior` over that under `shares`
    evidence: np.ndarray  # their part of the Bethe log-likelihood against no communities; empty if not wanted


@jit_kernel
def sweep(
    ties: Ties, model: Model, beliefs: Beliefs, messages: Messages, stride: int, tallies: Tallies
) -> int:
    """Update pending nodes and every `stride`-th one, in place. Returns how many beliefs moved."""
    indptr, indices, weights, bands, reverse, degrees, _ = ties
    labels, odds = beliefs
    prior_labels, prior_odds = model.prior
    memory, shares, mixing, volumes = model.memory, model.shares, model.mixing, model.volumes
    sent, differ, pending, free = messages
    widest = 0
    for node in range(len(degrees)):
        widest = max(widest, indptr[node + 1] - indptr[node])
    factors = np.empty((widest, SLOTS))
    floors, heard = np.empty(widest), np.empty(SLOTS)
    likelihood = np.zeros(len(shares))  # then the posterior; all zero between nodes
    touched = np.empty(len(shares), np.int32)
    top, top_mass = np.empty(SLOTS + 1, np.int32), np.empty(SLOTS + 1)
    old, old_odds = np.empty(SLOTS, np.int32), np.empty(SLOTS)
    volume = volumes.sum()
    moved, next_sampled = 0, 0

    for node in range(len(degrees)):
        sampled = node == next_sampled
        next_sampled += stride * sampled
        if not (sampled | (pending[node] & free[node])) or degrees[node] == 0:
            continue
        degree, start, end = degrees[node], indptr[node], indptr[node + 1]
        pending[node] = False
        for slot in range(SLOTS):
            old[slot], old_odds[slot] = labels[node, slot], odds[node, slot]
            if old[slot] >= 0:
                volumes[old[slot]] -= degree * old_odds[slot]
                volume -= degree * old_odds[slot]

        # The product of the ties' factors, scaled down by `unit` when it nears overflow.
        count, unit, shrunk, strongest = 0, 1.0, 0, 1.0
        for entry in range(start, end):
            other, mu, power = indices[entry], mixing[bands[entry]], weights[entry]
            named = 0.0
            for slot in range(SLOTS):
                heard[slot] = sent[reverse[entry], slot] if differ[other] else odds[other, slot]
                named += heard[slot]
            floors[entry - start] = mu + (1 - mu) * max(1 - named, 0.0)
            pull = (1 - mu) * volume / floors[entry - start]
            for slot in range(SLOTS):
                label = labels[other, slot]
                if label < 0:
                    break
                gain = pull / max(volumes[label], 0.5 * degree)
                if power != 1:
                    gain = min(np.float32(1 + gain) ** power - 1.0, LARGEST_FACTOR)
                factor = 1 + gain * heard[slot]
                factors[entry - start, slot] = factor
                strongest = max(strongest, factor)
                if likelihood[label] == 0:
                    likelihood[label], touched[count] = unit, label
                    count += 1
                likelihood[label] *= factor
                if likelihood[label] > 1e200:
                    unit, shrunk = max(unit * 1e-100, 1e-250), shrunk + 1
                    for index in range(count):
                        likelihood[touched[index]] = max(likelihood[touched[index]] * 1e-100, 1e-250)

        named, if_kept = 0.0, 0.0
        for slot in range(SLOTS):
            label = prior_labels[node, slot]
            if label < 0:
                break
            if likelihood[label] == 0:
                likelihood[label], touched[count] = unit, label
                count += 1
            named += prior_odds[node, slot]
            if_kept += prior_odds[node, slot] * likelihood[label]
        anew = max(1 - memory * named, 1e-6)
        if_drawn, untouched, total = 0.0, 1.0, 0.0
        for slot in range(SLOTS):
            top[slot], top_mass[slot] = -1, 0.0
        for index in range(count):
            label = touched[index]
            if_drawn += shares[label] * likelihood[label]
            untouched -= shares[label]
            prior = anew * shares[label]
            for slot in range(SLOTS):
                prior += memory * prior_odds[node, slot] * (prior_labels[node, slot] == label)
            mass = likelihood[label] = prior * likelihood[label]
            total += mass
            at = SLOTS
            while at > 0 and mass > top_mass[at - 1]:
                top[at], top_mass[at] = top[at - 1], top_mass[at - 1]
                at -= 1
            top[at], top_mass[at] = label, mass
        if_drawn += max(untouched, 1e-12) * unit
        total += anew * max(untouched, 1e-12) * unit

        # Most nodes are so certain that no single tie matters: their messages are their belief.
        doubt = (total - top_mass[0]) * strongest / total
        was_different, differ[node] = differ[node], doubt > 0.01
        for slot in range(SLOTS):
            if top_mass[slot] * (strongest if differ[node] else 1.0) < NEGLIGIBLE * total:
                top[slot], top_mass[slot] = -1, 0.0
            labels[node, slot], odds[node, slot] = top[slot], top_mass[slot] / total
            if top[slot] >= 0:
                volumes[top[slot]] += degree * odds[node, slot]
                volume += degree * odds[node, slot]
        was = -1  # the slot that the best label had
        for slot in range(SLOTS):
            if old[slot] == top[0]:
                was = slot
        shift = abs(odds[node, 0] - (old_odds[was] if was >= 0 else 0.0))
        moved += shift > NOTICEABLE

        if differ[node] or was_different or sampled:
            for entry in range(start, end):
                other = indices[entry]
                before = 0.0 if was < 0 else sent[entry, was] if was_different else old_odds[was]
                without = total
                first, second, third, fourth = top_mass[0], top_mass[1], top_mass[2], top_mass[3]
                for slot in range(SLOTS):
                    label = labels[other, slot]
                    if label < 0:
                        break
                    part = 1 / factors[entry - start, slot]
                    without -= likelihood[label] * (1 - part)
                    first *= part if label == top[0] else 1.0
                    second *= part if label == top[1] else 1.0
                    third *= part if label == top[2] else 1.0
                    fourth *= part if label == top[3] else 1.0
                without = max(without, first + second + third + fourth, 1e-300)
                sent[entry, 0], sent[entry, 1] = first / without, second / without
                sent[entry, 2], sent[entry, 3] = third / without, fourth / without
                if abs(sent[entry, 0] - before) > NOTICEABLE:
                    pending[other] = True
                if sampled:
                    band, power, floor = bands[entry], weights[entry], floors[entry - start]
                    tallies.ties[band] += power
                    ratio = without / total
                    if power != 1:
                        ratio = np.float32(ratio) ** (np.float32(1) / power)
                    tallies.stray[band] += power * mixing[band] / floor * ratio
                    if len(tallies.evidence):
                        tallies.evidence[0] += 0.5 * power * np.log(floor * ratio)
        elif shift > NOTICEABLE:
            for entry in range(start, end):
                pending[indices[entry]] = True
        if sampled:
            tallies.support[node // stride] = min(if_kept / if_drawn + max(1 - named, 0.0), 1e12)
            if len(tallies.evidence):
                tallies.evidence[0] += np.log(total) + shrunk * np.log(1e100)
        for index in range(count):
            likelihood[touched[index]] = 0.0
    return moved
