"""A learning experiment: in each condition a learner is trained, and predicts the responses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jax.tree_util import Partial

from bayesphon.errors import InputError
from bayesphon.inference import Sampling
from bayesphon.kit.model import Model
from bayesphon.kit.priors import JointPrior
from bayesphon.kit.priors.binding import Independent
from bayesphon.learning.answers.base import Answers
from bayesphon.learning.exposure import Course, Range, course_of, range_of
from bayesphon.learning.learners import (
    MU,
    SIGMA,
    FreeBias,
    MapLearners,
    Path,
    PosteriorLearners,
    normal_draws,
)
from bayesphon.learning.optimum import Normals
from bayesphon.learning.people import Moves, directions
from bayesphon.learning.sharing import Sharing
from bayesphon.learning.sitting import NOISE, Learners, Sitting, before_training, experiment_model
from bayesphon.learning.training import Training
from bayesphon.runtime import progress
from bayesphon.tableaux.model.grammar import HIDDEN_STARTS
from bayesphon.tableaux.model.layout import numbered

_EXAMPLES = 4  # draws of a prior's parameters, whose learners show what people may differ in
_EXAMPLE_RATIO = 3.0


@dataclass(frozen=True, eq=False)
class Learner:
    """One hypothesis about how people learn, in the conditions that were tested."""

    training: Training
    conditions: Sequence[str]
    prior: JointPrior
    options: Sampling
    bias: FreeBias | None = None

    @property
    def is_fixed(self) -> bool:
        """Whether its prior has no parameters."""
        return isinstance(self.prior, Independent) and self.bias is None

    @cached_property
    def draws(self) -> Normals:
        if self.training.has_hidden:
            raise InputError(
                f"{self.training.source}: with hidden structure the best grammar may not be "
                "unique, so the MAP learner is undefined. Use the posterior learner."
            )
        return normal_draws(self.prior, self.options)

    @cached_property
    def typical(self) -> Normals:
        """Its prior, with any parameters at their medians."""
        return Normals(*(np.median(part, axis=0) for part in self.draws))

    @cached_property
    def course(self) -> Course:
        return self._course(self.typical)

    def other_courses(self) -> list[Course]:
        """Some with other values of the prior's parameters."""
        priors = [Normals(*draw) for draw in zip(*self.draws, strict=True)][1 : 1 + _EXAMPLES]
        for members in [] if self.bias is None else self.bias.members:
            for ratio in (_EXAMPLE_RATIO, 1 / _EXAMPLE_RATIO):
                priors.append(self.typical._replace(sigma=self.typical.sigma * ratio**members))
        return list(map(self._course, priors))

    def with_bias(self, bias: FreeBias) -> "Learner":
        """It keeps what has been worked out from the prior."""
        other = replace(self, bias=bias)
        other.__dict__["draws"] = self.draws
        return other

    def path(self, exposure: tuple[float, float]) -> Path:
        progress.advance("training the learners")
        return Path.of(
            self.training, self.training.numbers(self.conditions), self.typical, exposure
        )

    def _course(self, prior: Normals) -> Course:
        progress.advance("training the learners")
        return course_of(self.training, self.training.numbers(self.conditions), prior)


def exposure_range(learners: Sequence[Learner]) -> Range:
    return range_of([learner.course for learner in learners])


def moves_of(learners: Sequence[Learner], *, strict: bool = True) -> Moves:
    """Unless it is `strict`, priors that the MAP learner cannot take are passed over."""
    courses = []
    for learner in learners:
        try:
            courses += [learner.course, *learner.other_courses()]
        except InputError:
            if strict:
                raise
    first = learners[0]
    return Moves.of(courses, len(first.conditions), len(first.training.constraints))


class Seated(NamedTuple):
    """A sitting, with its labels."""

    label: str
    answers: Answers
    sitting: Sitting
    terms: list[str]  # of the participants' effects


class Block(NamedTuple):
    """Sittings that are sampled together. Their conditions, end to end, are the model's."""

    label: str
    seated: list[Seated]
    learners: Learners
    model: Model
    given: Model | None  # that of the posterior learner's training

    @property
    def conditions(self) -> list[str]:
        return [name for one in self.seated for name in one.answers.conditions]

    @property
    def varies(self) -> bool:
        """Whether participants or items do."""
        return any(one.sitting.groupings for one in self.seated)


class Experiment:
    """Responses, and what their model has under any hypothesis."""

    def __init__(self, answers: Answers, moves: Moves) -> None:
        self.answers = answers
        self.conditions = answers.conditions
        self._moves = moves
        self._seats: dict[tuple[str, ...], Seated] = {}

    def learned(self, answers: Answers) -> np.ndarray:
        """For some of the answers, what each condition's learners learn on average."""
        return self._moves.within()[[self.conditions.index(name) for name in answers.conditions]]

    def map_blocks(
        self,
        learner: Learner,
        path: Path,
        sharing: Sharing,
        exposure: tuple[float, float],
        noise_factor: float = 1.0,
        *,
        together: bool = False,
    ) -> list[Block]:
        """For learners that keep only their best grammar.

        The sittings are sampled `together` if that is asked for, or if the prior's parameters join
        them.
        """
        is_fixed = learner.is_fixed and not together
        blocks = []
        for own in _each_alone(sharing) if is_fixed else [sharing]:
            conditions = [name for names in own.values() for name in names]
            places = [self.conditions.index(name) for name in conditions]
            training = learner.training
            learners = MapLearners(
                prior=learner.prior,
                bias=learner.bias,
                log_likelihood=training.log_likelihood,
                counts=training.counts[training.numbers(conditions)],
                path=path._replace(weights=path.weights[places]),
                low=learner.typical.low,
                log_range=np.log(exposure),
                parts=tuple(part for part, names in enumerate(own.values()) for _ in names),
                inferred=exposure[0] < exposure[1],
            )
            is_named = is_fixed and (len(sharing) > 1 or len(conditions) == 1)
            blocks.append(self._block(learner, learners, own, noise_factor, is_named))
        return blocks

    def posterior_blocks(self, learner: Learner, sharing: Sharing, exposure: float) -> list[Block]:
        """For learners that keep their whole posterior."""
        training = learner.training
        blocks = []
        for own in _each_alone(sharing):
            (conditions,) = own.values()
            counts = exposure * training.counts[training.numbers(conditions)]
            learners = PosteriorLearners(learner.prior, training.log_likelihood, counts)
            is_named = len(sharing) > 1 or len(conditions) == 1
            block = self._block(learner, learners, own, 1.0, is_named)
            model = block.model
            if training.has_hidden:
                model = replace(model, starts=max(model.starts, HIDDEN_STARTS))
            given = replace(model, fn=Partial(PosteriorLearners.sample, learners), prior=None)
            blocks.append(block._replace(model=model, given=given))
        return blocks

    def _block(
        self,
        learner: Learner,
        learners: Learners,
        sharing: Mapping[str, list[str]],
        noise_factor: float,
        is_named: bool,
    ) -> Block:
        seated = []
        conditions: list[str] = []
        for label, names in sharing.items():
            one = self._seated(tuple(names))
            places = len(conditions) + np.arange(len(names))
            sitting = replace(one.sitting.with_noise(noise_factor), conditions=places)
            seated.append(one._replace(label=label, sitting=sitting))
            conditions += one.answers.conditions

        dims = {name: ["condition"] for name in ("exposure", *NOISE)}
        dims |= {name: ["constraint"] for name in ("weight", MU, SIGMA)}
        dims["learned_weight"] = ["condition", "constraint"]
        dims["cutpoint"] = ["condition", "cut"]
        dims["ratio"] = ["group"]
        coords = {"condition": conditions, "constraint": learner.training.constraints}
        if learner.bias is not None:
            coords["group"] = learner.bias.names
        for number, one in enumerate(seated):
            dims[numbered("spread", number)] = [numbered("term", number)]
            coords[numbered("term", number)] = one.terms
        sittings = [one.sitting for one in seated]
        model = Model(
            Partial(experiment_model, learners, sittings),
            dims,
            coords,
            starts=1,
            observations=" ".join(conditions),
            prior=Partial(before_training, learners, sittings),
        )
        label = seated[0].label if is_named else ""
        return Block(label, seated, learners, learners.label(model), given=None)

    def _seated(self, conditions: tuple[str, ...]) -> Seated:
        if conditions not in self._seats:
            answers = self.answers.within(conditions)
            people = None
            if answers.variation.groupings:
                people = answers.people(self._directions(answers))
            grouping, terms = people or (None, [])
            sitting = Sitting(answers.task(), grouping, answers.items(), np.arange(len(conditions)))
            self._seats[conditions] = Seated("", answers, sitting, terms)
        return self._seats[conditions]

    def _directions(self, answers: Answers) -> np.ndarray:
        """As [condition, direction, constraint], with zeros where a condition has fewer."""
        each = [
            directions(answers.contrasts(name), self._moves, self.conditions.index(name))
            for name in answers.conditions
        ]
        most = max(map(len, each))
        return np.array([np.pad(own, ((0, most - len(own)), (0, 0))) for own in each])


def _each_alone(sharing: Sharing) -> list[Sharing]:
    return [{label: names} for label, names in sharing.items()]
