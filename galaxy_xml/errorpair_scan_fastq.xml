<tool id="miscall_errorpair_scan_fastq" name="errorpair-scan (FASTQ)" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>checks a run from paired reads, with no reference</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="edam" operation="operation_3218"/>
    <expand macro="requirements" command="errorpair-scan"/>
    <command detect_errors="exit_code"><![CDATA[
@BEGIN@
errorpair-scan
#if $library.layout == 'paired'
    #set $reads = $library.pair.forward
    #set $sample = str($library.pair.element_identifier)
    $named($reads, $sample + ' forward') $named($library.pair.reverse, $sample + ' reverse')
    --label=${shlex.quote($sample)}
#elif $library.layout == 'files'
    #set $reads = $library.first
    $named($reads) $named($library.second)
#else
    #set $reads = $library.both
    $named($reads)
#end if
@QUALITY_SCALE@
#if str($max_pairs)
    --max-pairs $max_pairs
#end if
@COMMON_OPTIONS@
--output '$contexts'
@END@
    ]]></command>
    <expand macro="advice" wrapper="errorpair_scan_fastq"/>
    <inputs>
        <conditional name="library">
            <param name="layout" type="select" label="Layout of the reads" help="Choose two FASTQ files if you have built no collection. Use the reads as they came from the instrument, because trimming hides errors">
                <option value="paired" selected="true">A paired collection</option>
                <option value="files">Two FASTQ files</option>
                <option value="interleaved">One FASTQ file or unaligned BAM that holds both mates</option>
            </param>
            <when value="paired">
                <param name="pair" type="data_collection" collection_type="paired" format="@FASTQ_TYPES@" label="Paired reads"/>
            </when>
            <when value="files">
                <param name="first" type="data" format="@FASTQ_TYPES@" label="First mates (R1)"/>
                <param name="second" type="data" format="@FASTQ_TYPES@" label="Second mates (R2)"/>
            </when>
            <when value="interleaved">
                <param name="both" type="data" format="@FASTQ_TYPES@,unsorted.bam" label="Reads"/>
            </when>
        </conditional>
        <param argument="--max-pairs" type="integer" optional="true" min="1" label="Look at only this many read pairs" help="They are the first in the file, so they cover only a few tiles. If empty: all"/>
        <expand macro="extras">
            <option value="substitutions">Error rate by substitution (table)</option>
            <option value="cycles">Error rate by cycle (table)</option>
            <option value="tiles">Error rate by lane and tile (table)</option>
        </expand>
    </inputs>
    <outputs>
        <expand macro="common_outputs"/>
        <expand macro="extra" name="substitutions" format="tabular" label="errors by substitution"/>
        <expand macro="extra" name="cycles" format="tabular" label="errors by cycle"/>
        <expand macro="extra" name="tiles" format="tabular" label="errors by tile"/>
        <data name="contexts" format="tsv" label="${tool.name} on ${on_string}: errors by context"/>
    </outputs>
    <tests>
        <!-- The run-qc workflow's test covers a paired collection. -->
        <test expect_num_outputs="3">
            <conditional name="library">
                <param name="layout" value="files"/>
                <param name="first" value="pairs_R1.fastq" ftype="fastqsanger"/>
                <param name="second" value="pairs_R2.fastq" ftype="fastqsanger"/>
            </conditional>
            <param name="max_pairs" value="1500"/>
            <param name="extras" value="summary,cycles"/>
            <output name="contexts" ftype="tsv">
                <assert_contents>
                    <has_n_lines n="65"/>
                    <has_line_matching expression="GGT\t.*"/>
                </assert_contents>
            </output>
            <output name="summary">
                <assert_contents>
                    <has_json_property_with_value property="read_pairs" value="1500"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**When to use it**

Use it to check a run straight from the instrument, for any species and before any alignment. Where
the two mates of a pair overlap, they read the same molecule twice, so if they disagree one of them is
wrong. That gives the instrument's real error rate, whatever the base qualities claim.

**Outputs**

- The *verdict* says whether the run has bad cycles, tiles, lanes, sequence contexts or base
  qualities, and what to do next. The *full report* adds all the plots.
- The table of *errors by context* gives the error rate after each pair of bases. **motif-logo** draws it.

**Limits**

At least 0.5% of the pairs must overlap. Damage to the library shows in both mates, so this tool can't
see it; **errorpair-scan** finds it in aligned reads.
    ]]></help>
    <citations>
        <expand macro="cite_syscall"/>
    </citations>
</tool>
