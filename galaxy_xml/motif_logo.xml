<tool id="miscall_motif_logo" name="motif-logo" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>draws the sequence motif around a set of sites</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="edam" operation="operation_0238"/>
    <expand macro="requirements" command="motif-logo"/>
    <command detect_errors="exit_code"><![CDATA[
@BEGIN@
## Galaxy shows an SVG as text, since it could hold a script, so a preview is drawn first.
#for $is_preview in [True] * ($format == 'svg') + [False]
motif-logo $named($drawn.sites)
@REFERENCE@
--logo $logo
$by_base
#if $contexts
    --contexts $named($contexts)
#end if
#if str($advanced.flank)
    --flank $advanced.flank
#end if
#if str($advanced.site_position)
    --site-position $advanced.site_position
#end if
--kmer-length $advanced.kmer_length
$advanced.no_correction
--dpi $advanced.dpi
#if $title
    --title=${shlex.quote(str($title))}
#end if
#if $is_preview
    --quiet --format png --output '$preview' &&
#end if
#end for
--label=${shlex.quote(str($drawn.sites.element_identifier))}
--format $format
@COMMON_OPTIONS@
--output '$picture'
@END@
    ]]></command>
    <expand macro="advice" wrapper="motif_logo"/>
    <inputs>
        <conditional name="drawn">
            <param name="kind" type="select" label="What to draw">
                <option value="sites" selected="true">The sequence around sites</option>
                <option value="windows">Sequences in a FASTA file</option>
            </param>
            <when value="sites">
                <param name="sites" type="data" format="bed,interval,tsv" label="Sites" help="The sites of errorpair-scan or any BED file, or a table of errors by context (datatype tsv)">
                    <expand macro="in_bed_order"/>
                </param>
            </when>
            <when value="windows">
                <param name="sites" type="data" format="fasta" label="Sequences" help="All of one length"/>
            </when>
        </conditional>
        <expand macro="optional_reference" help="The genome that the sites lie on. Needed only for BED"/>
        <param argument="--contexts" type="data" format="tabular,tsv" optional="true" label="Errors by context, from errorpair-scan" help="With it, chance is worked out from the sites that the scan could test. Without it, from the whole reference"/>
        <param argument="--logo" type="select" label="Kind of logo">
            <option value="information" selected="true">Information: how much the sites agree</option>
            <option value="enrichment">Enrichment and depletion: how they differ from chance</option>
        </param>
        <param argument="--by-base" type="boolean" truevalue="--by-base" falsevalue="" label="Draw a panel for each base at the site"/>
        <param argument="--title" type="text" optional="true" label="Title">
            <expand macro="verbatim"/>
        </param>
        <param argument="--format" type="select" label="Picture format">
            <option value="png" selected="true">PNG</option>
            <option value="svg">SVG to download, with a PNG preview</option>
            <option value="pdf">PDF</option>
        </param>
        <expand macro="extras">
            <option value="kmers">Enriched k-mers with p-values (table)</option>
            <option value="matrix">Count of each base at each offset (table)</option>
            <option value="meme">Motif in MEME format</option>
        </expand>
        <section name="advanced" title="Advanced options" expanded="false">
            <param argument="--flank" type="integer" optional="true" min="0" max="100" label="Bases on each side of the site" help="If empty: 5 for BED, and the whole sequence for FASTA"/>
            <param argument="--site-position" type="integer" optional="true" min="1" max="201" label="Place of the site in FASTA sequences" help="Counted from 1. If empty: the middle"/>
            <param argument="--kmer-length" type="integer" value="3" min="1" max="8" label="Length of the k-mers" help="They end at the site. At most 3 with a contexts table"/>
            <param argument="--no-correction" type="boolean" truevalue="--no-correction" falsevalue="" label="Keep the agreement that a few sites show by chance"/>
            <param argument="--dpi" type="integer" value="200" min="30" max="600" label="Dots per inch of a PNG"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="common_outputs"/>
        <expand macro="extra" name="kmers" format="tabular" label="k-mers"/>
        <expand macro="extra" name="matrix" format="tabular" label="base counts"/>
        <expand macro="extra" name="meme" format="txt" label="MEME motif"/>
        <data name="preview" format="png" label="${tool.name} on ${on_string}: preview of the logo">
            <filter>format == 'svg'</filter>
        </data>
        <data name="picture" format="png" label="${tool.name} on ${on_string}: logo">
            <change_format>
                <when input="format" value="svg" format="svg"/>
                <when input="format" value="pdf" format="pdf"/>
            </change_format>
        </data>
    </outputs>
    <tests>
        <test expect_num_outputs="5">
            <conditional name="drawn">
                <param name="sites" value="true-errors.bed" ftype="bed"/>
            </conditional>
            <expand macro="test_reference"/>
            <param name="extras" value="report,kmers,matrix,meme"/>
            <output name="picture" ftype="png">
                <assert_contents>
                    <has_image_width min="500"/>
                </assert_contents>
            </output>
            <output name="kmers">
                <assert_contents>
                    <has_line_matching expression="GGT\t80\t.*"/>
                </assert_contents>
            </output>
            <output name="matrix">
                <assert_contents>
                    <has_line_matching expression="-1\t0\t0\t80\t0"/>
                </assert_contents>
                <metadata name="columns" value="5"/>
            </output>
            <output name="meme">
                <assert_contents>
                    <has_text text="w= 11 nsites= 80"/>
                </assert_contents>
            </output>
            <output name="report">
                <assert_contents>
                    <has_text text="GGT"/>
                </assert_contents>
            </output>
        </test>
        <!-- A title stays text. The cohort workflow's test does the same for a dataset's name. -->
        <test expect_num_outputs="3">
            <conditional name="drawn">
                <param name="sites" value="true-errors.bed" ftype="bed"/>
            </conditional>
            <expand macro="test_cached_reference"/>
            <param name="logo" value="enrichment"/>
            <param name="by_base" value="true"/>
            <param name="title" value="-it's &quot;a&quot; $(echo title) `id`"/>
            <param name="format" value="svg"/>
            <param name="extras" value="multiqc"/>
            <section name="advanced">
                <param name="flank" value="2"/>
            </section>
            <output name="picture" ftype="svg">
                <assert_contents>
                    <has_text text="-it's &quot;a&quot; $(echo title) `id`"/>
                    <has_text text="T at the site, n = 80"/>
                </assert_contents>
            </output>
            <output name="preview" ftype="png">
                <assert_contents>
                    <has_image_width min="300"/>
                </assert_contents>
            </output>
            <output name="multiqc">
                <assert_contents>
                    <has_line_matching expression="true-errors.bed\t80\tGGT\t.*"/>
                </assert_contents>
            </output>
        </test>
        <test expect_failure="true" expect_exit_code="1">
            <conditional name="drawn">
                <param name="sites" value="true-errors.bed" ftype="bed"/>
            </conditional>
            <expand macro="test_reference" fasta="intensities/genome.fa"/>
            <assert_stderr>
                <has_text text="true-errors.bed"/>
                <not_has_text text=".dat"/>
            </assert_stderr>
        </test>
        <test expect_failure="true">
            <conditional name="drawn">
                <param name="sites" value="true-errors.bed" ftype="bed"/>
            </conditional>
            <expand macro="test_no_reference"/>
            <assert_stderr>
                <has_text text="add &quot;Reference&quot;"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**When to use it**

After **errorpair-scan**, to see whether your instrument errs after a certain sequence. Older
Illumina instruments often misread the T of GGT; newer ones have other weak spots, or none. It draws
the sequence around any other set of sites just as well.

**Input**

Each BED row is one site, read along its strand. A row with no strand is read forward, and a wider
interval stands for its middle base. FASTA sequences must have one length, of at most 201 bases. From
a table of errors by context, the tool draws the bases after which the instrument errs.

**How to read the logo**

The site is at offset 0, and shaded. The bases to its left were read just before it.

- *Information*: the taller a stack, the more the sites agree there. A height of 2 bits means always
  the same base, and a flat logo means no motif. With very few sites the logo is flat, because their
  agreement could be chance.
- *Enrichment*: bases above the line are more common than by chance, and those below it rarer. Use
  this for a genome that is rich in AT or in GC.

**The k-mer table**

It lists each run of three bases that ends at a site, the most enriched first: the number of
``sites`` that have it, the number ``expected`` by chance, and their ratio, ``fold``. Believe a motif
when ``p_adjusted`` is below 0.05.
    ]]></help>
    <citations>
        <expand macro="cite_syscall"/>
    </citations>
</tool>
