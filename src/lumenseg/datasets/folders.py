"""A data set's folders and pictures, chosen by name, without what lumenseg wrote itself."""

import re
from collections.abc import Iterator
from pathlib import Path

from lumenseg.datasets.names import simplify, stem
from lumenseg.media import folders
from lumenseg.media.kind import Kind, kind_by_name


class Folder(folders.Folder):
    """One folder. Patterns are regular expressions that must match a whole name."""

    max_depth = 12

    @property
    def is_output(self) -> bool:
        """Whether a lumenseg command wrote its results here."""
        return any(file.name in ("run.json", "scores.json", "checkpoint.safetensors") for file in self.files)

    def walk(self, *, results: bool = False) -> Iterator[Folder]:
        """This folder and all below it, but for those with lumenseg's own `results`, unless asked for."""
        return self.tree(lambda folder: results or not folder.is_output)

    def named(self, pattern: str) -> list[Folder]:
        """The folders directly in this one whose simplified names match."""
        return [folder for folder in self.folders if re.fullmatch(pattern, simplify(folder.path.name))]

    def pictures(self, pattern: str = ".*") -> list[Path]:
        """The pictures directly in this folder whose lower-case stems match."""
        return [file for file in self.files if is_picture(file) and re.fullmatch(pattern, stem(file).lower(), re.S)]

    def all_pictures(self, pattern: str = ".*") -> list[Path]:
        """The same, at any depth."""
        return [file for folder in self.walk() for file in folder.pictures(pattern)]

    def pictures_in(self, folders: str, pattern: str = ".*") -> list[Path]:
        """The pictures at any depth of the folders that `named` gives."""
        return [file for folder in self.named(folders) for file in folder.all_pictures(pattern)]


def is_picture(path: Path) -> bool:
    """Whether the extension is a picture's, packed with gzip or not."""
    name = path.name.lower().removesuffix(".gz")
    return kind_by_name(Path(name)) is Kind.PICTURE
