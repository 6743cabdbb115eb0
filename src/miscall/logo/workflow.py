"""motif-logo as one function."""

from miscall.errors import check_choice
from miscall.formats.outputs import Outputs, output_format, staged
from miscall.formats.streams import StrPath
from miscall.logo import LOGO_KINDS, PICTURE_FORMATS, tables
from miscall.logo.context_table import CONTEXT_LENGTH
from miscall.logo.motif import Motif, find_motif


def motif_logo(
    sites: StrPath,
    reference: StrPath | None = None,
    *,
    output: StrPath | None = None,
    flank: int | None = None,
    site_position: int | None = None,
    kmer_length: int = CONTEXT_LENGTH,
    contexts: StrPath | None = None,
    logo: str = "information",
    by_base: bool = False,
    no_correction: bool = False,
    title: str | None = None,
    format: str | None = None,
    dpi: int = 200,
    matrix: StrPath | None = None,
    meme: StrPath | None = None,
    kmers: StrPath | None = None,
    outputs: Outputs | None = None,
) -> Motif:
    """Find the motif of `sites`: a BED file, FASTA windows, or errorpair-scan's contexts table.

    The options are those of the command. The logo is drawn only if `output` names a file for it.
    """
    check_choice("logo", logo, LOGO_KINDS)
    with staged(outputs, sites, reference, contexts) as files:
        if output is not None:
            format = output_format(output, format, {f".{f}": f for f in PICTURE_FORMATS}, "svg")
            check_choice("format", format, PICTURE_FORMATS)
            picture = (files.bytes if format == "svg" else files.binary)(output)
        motif = find_motif(
            sites,
            reference,
            contexts=contexts,
            flank=flank,
            site_position=site_position,
            kmer_length=kmer_length,
        )
        if output is not None and format is not None:
            # Only now, so that bad input is refused without the wait for Matplotlib.
            from miscall.logo.plots import draw_logos
            from miscall.report.figures import save_figure

            panels = motif.panels(logo, by_base=by_base, corrected=not no_correction)
            save_figure(draw_logos(panels, logo, title), picture, format, dpi)
        if matrix:
            tables.write_matrix(files.text(matrix), motif)
        if meme:
            tables.write_meme(files.text(meme), motif, by_base=by_base)
        if kmers:
            tables.write_kmers(files.text(kmers), motif)
    return motif
