"""How a model learned, in words, where that was not by copying the exact router."""

from tubeulator.models.checkpoints.manifest import OWN_LOOP, Manifest
from tubeulator.text.wording import counted


def lesson_words(manifest: Manifest) -> str:
    """Empty for a model that copied a teacher."""
    config, sentences = manifest.config, []
    if manifest.profile == OWN_LOOP:
        sentences.append("It was trained in a loop of your own.")
    elif config.objective == "reward" and not config.cost:
        start = f"Starting from {manifest.init.name}, it" if manifest.init else "With no teacher, it"
        bonus = "" if config.entropy else ", with no entropy bonus"
        sentences.append(f"{start} learned from the minutes of its own attempts{bonus}.")
    if config.cost:
        sentences.append(f"It was trained to minimise a cost ({config.cost}), so it may not take the fastest route.")
    if manifest.held_out_pairs:
        sentences.append(
            f"It trained on {counted(manifest.held_out_pairs, 'held-out pair')}, so its figures are too optimistic."
        )
    return " ".join(sentences)


def caveat_words(manifest: Manifest | None) -> str:
    """Its lesson, where its figures would mislead without that."""
    return lesson_words(manifest) if manifest and (manifest.config.cost or manifest.held_out_pairs) else ""
