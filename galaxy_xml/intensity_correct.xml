<tool id="miscall_intensity_correct" name="intensity-correct" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>cleans raw Illumina intensities for base calling</description>
    <macros>
        <import>macros.xml</import>
        <xml name="correction" tokens="step,label">
            <param name="@STEP@" argument="--no-@STEP@" type="boolean" checked="true" truevalue="" falsevalue="--no-@STEP@" label="@LABEL@"/>
        </xml>
    </macros>
    <expand macro="edam" operation="operation_3185"/>
    <expand macro="requirements" command="intensity-correct"/>
    <command detect_errors="exit_code"><![CDATA[
@BEGIN@
intensity-correct
@INTENSITIES@
--model $model
$steps.crosstalk
$steps.dephasing
$steps.position
$steps.prephasing
$steps.accumulation
$steps.decay
$steps.repair
--format $format
@COMMON_OPTIONS@
--output '$corrected'
@END@
    ]]></command>
    <expand macro="advice" wrapper="intensity_correct"/>
    <inputs>
        <expand macro="intensities" help="A run folder as a tar or zip archive, or tiles as _int.txt or CIF files"/>
        <param argument="--model" type="select" label="Method">
            <option value="full" selected="true">Full model of the chemistry (recommended)</option>
            <option value="rolexa">Rolexa, as published in 2008</option>
        </param>
        <param argument="--format" type="select" label="Output format" help="The table loses the read structure and the filter's pass flags">
            <option value="binary" selected="true">Compact, for svm-basecall</option>
            <option value="tsv">Table with a row for each cluster</option>
        </param>
        <expand macro="extras">
            <option value="save_parameters">All estimated parameters (JSON)</option>
        </expand>
        <section name="steps" title="What to correct" expanded="false">
            <expand macro="correction" step="crosstalk" label="The overlap between the dyes"/>
            <expand macro="correction" step="dephasing" label="Strands that are out of step"/>
            <expand macro="correction" step="position" label="Uneven brightness over the tile"/>
            <expand macro="correction" step="prephasing" label="Strands that run ahead (full model)"/>
            <expand macro="correction" step="accumulation" label="T dye that stays on the strands (full model)"/>
            <expand macro="correction" step="decay" label="Fading of the signal (full model)"/>
            <expand macro="correction" step="repair" label="Bubbles, dead channels and jumps in gain (full model)"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="common_outputs"/>
        <expand macro="extra" name="save_parameters" format="json" label="estimated parameters"/>
        <data name="corrected" format="binary" label="${tool.name} on ${on_string}: corrected intensities">
            <change_format>
                <when input="format" value="tsv" format="tabular"/>
            </change_format>
            <actions>
                <conditional name="format">
                    <when value="tsv">
                        <action name="column_names" type="metadata" default="lane,tile,x,y"/>
                    </when>
                </conditional>
            </actions>
        </data>
    </outputs>
    <tests>
        <!-- The simulated signal fades by 2% a cycle. -->
        <test expect_num_outputs="2">
            <param name="intensities" value="intensities/s_1_0001_int.txt" ftype="tabular"/>
            <param name="format" value="tsv"/>
            <param name="extras" value="summary"/>
            <output name="corrected" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="1200"/>
                    <has_n_columns n="36"/>
                </assert_contents>
            </output>
            <output name="summary">
                <assert_contents>
                    <has_text_matching expression="&quot;decay&quot;: 0\.0(1[89]|2[01])"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="3">
            <param name="intensities" value="intensities/run.tar" ftype="tar"/>
            <section name="layout">
                <param name="tiles" value="2"/>
            </section>
            <param name="model" value="rolexa"/>
            <param name="extras" value="summary,save_parameters"/>
            <section name="steps">
                <param name="position" value="false"/>
            </section>
            <output name="save_parameters">
                <assert_contents>
                    <has_json_property_with_text property="read_structure" text="26T6B26T"/>
                    <has_json_property_with_value property="position" value="false"/>
                </assert_contents>
            </output>
            <output name="summary">
                <assert_contents>
                    <has_json_property_with_value property="clusters" value="300"/>
                </assert_contents>
            </output>
        </test>
        <test expect_failure="true">
            <param name="intensities" value="intensities/s_1_0001_int.txt" ftype="tabular"/>
            <section name="layout">
                <param name="read_structure" value="76T8B76T"/>
            </section>
            <assert_stderr>
                <has_text text="76T8B76T"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**When to use it**

When you have the raw light intensities of a run and want to call its bases again with
**svm-basecall**. Only four-colour instruments can save intensities: the Genome Analyzer, HiSeq and
MiSeq. If you have FASTQ or BAM files, start with **errorpair-scan** or **qual-recalibrate** instead.

Raw intensities are blurred: the dyes overlap, some strands of a cluster fall behind or run ahead,
the signal fades, and a tile's corners are darker than its centre. This tool measures each effect on
the tile itself and takes it out. It needs no reference and no control lane.

**Input**

Upload a run folder as one archive, and set its datatype to ``tar``, ``tar.gz`` or ``zip``. The archive
keeps the file names, which say the lane, tile and cycle of each CIF file.

**Outputs**

- The corrected *intensities*. The table has the lane, tile, x and y of each cluster, then a column
  for each cycle with the signals of A, C, G and T.
- The *report*, which shows how large each effect was. The more strands fall out of step in each
  cycle, the sooner the reads turn poor.
    ]]></help>
    <citations>
        <expand macro="cite_rolexa"/>
        <expand macro="cite_ibis"/>
    </citations>
</tool>
