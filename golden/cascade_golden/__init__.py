"""The golden files: manifest.json and arrays/. docs/porting.md describes their format."""

from pathlib import Path

FOLDER = Path(__file__).parent
