<tool id="miscall_qual_recalibrate" name="qual-recalibrate" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>makes base qualities match the real errors</description>
    <macros>
        <import>macros.xml</import>
        <xml name="model">
            <conditional name="use">
                <param name="source" type="select" label="Model">
                    <option value="saved" selected="true">A model from the history</option>
                    <option value="none">None: only convert, bin or lower qualities</option>
                </param>
                <when value="saved">
                    <expand macro="saved_model" argument="--model" label="Saved model" help="It is the output of an earlier qual-recalibrate job on the same sequencing run"/>
                </when>
                <when value="none"/>
            </conditional>
        </xml>
        <xml name="learning">
            <expand macro="aligned_reads"/>
            <expand macro="reference"/>
            <expand macro="primers"/>
            <section name="variants" title="Help in telling true variants from errors (for shallow data)" expanded="false">
                <param argument="--known-sites" type="data" format="vcf,vcf_bgzip,bcf,bed" multiple="true" optional="true" label="Known variants"/>
                <param argument="--control" type="boolean" truevalue="--control" falsevalue="" label="The sample is a control" help="Such as PhiX. Every mismatch is then an error"/>
                <param argument="--control-contig" type="text" optional="true" label="Learn only from this spiked-in control" help="The name of its contig in the reference">
                    <expand macro="verbatim"/>
                </param>
            </section>
            <expand macro="read_filter" title="Reads to learn from"/>
        </xml>
        <xml name="mates">
            <when value="paired">
                <param name="pair" type="data_collection" collection_type="paired" format="@FASTQ_TYPES@" label="Paired reads"/>
            </when>
            <when value="interleaved">
                <param name="fastq" type="data" format="@FASTQ_TYPES@" label="Reads"/>
            </when>
        </xml>
        <xml name="cram_reference">
            <expand macro="optional_reference" help="Needed only for CRAM"/>
        </xml>
        <xml name="writing">
            <section name="writing" title="New qualities" expanded="false">
                <param argument="--bins" type="text" optional="true" label="Write only a few quality values" help="Their number, such as 8, or a list, such as 2,12,23,37. This makes the file smaller">
                    <validator type="regex" message="Expected a number from 2 to 93, or qualities up to 93 with commas between them"> *([2-9]|[1-8][0-9]|9[0-3]|([1-8]?[0-9]|9[0-3])([, ]+([1-8]?[0-9]|9[0-3]))+)? *$</validator>
                </param>
                <yield/>
            </section>
        </xml>
        <xml name="writing_alignments">
            <expand macro="writing">
                <expand macro="error_sites" argument="--sites" label="Also lower the qualities at these error sites" help="The sites or the panel of errorpair-scan"/>
                <param argument="--discard-old-qualities" type="boolean" truevalue="--discard-old-qualities" falsevalue="" label="Discard the old qualities" help="The file is smaller, but can't be restored"/>
            </expand>
        </xml>
    </macros>
    <expand macro="edam" operation="operation_3218"/>
    <expand macro="requirements" command="qual-recalibrate"/>
    <command detect_errors="exit_code"><![CDATA[
@BEGIN@
#if $task.kind in ('pairs', 'fastq')
    #if $task.library.layout == 'paired'
        #set $reads = $task.library.pair.forward
        #set $sample = str($task.library.pair.element_identifier)
        qual-recalibrate $named($reads, $sample + ' forward') $named($task.library.pair.reverse, $sample + ' reverse')
        --label=${shlex.quote($sample)}
        --output '$new_pair.forward' --output2 '$new_pair.reverse'
    #else
        #set $reads = $task.library.fastq
        qual-recalibrate $named($reads) --output '$new_fastq'
    #end if
    #if $task.library.layout == 'interleaved'
        --interleaved
    #elif $task.library.layout == 'single' and $task.library.read_number != 'titles'
        --read-number $task.library.read_number
    #end if
    --output-format fastq.gz
    @QUALITY_SCALE@
    #if $task.kind == 'fastq' and $task.writing.read_group
        --read-group=${shlex.quote(str($task.writing.read_group))}
    #end if
#else
    #set $reads = $task.reads
    #set $reference = $task.reference
    qual-recalibrate $named($reads) $label_from_collection($reads)
    @REFERENCE@
    #if $task.kind == 'learn'
        --learn-only
    #else
        --output '$new_reads' --output-format ${$reads.ext if $reads.ext in ('cram', 'sam') else 'bam'}
    #end if
#end if

#if $task.kind in ('recalibrate', 'learn')
    --save-model '$learned_model'
    #for $dataset in $task.variants.known_sites or []
        --known-sites $named($dataset)
    #end for
    $task.variants.control
    #if $task.variants.control_contig
        --control-contig=${shlex.quote(str($task.variants.control_contig))}
    #end if
    #set $read_filter = $task.read_filter
    #set $primers = $task.primers
    @READ_FILTER@
#elif $task.kind == 'pairs'
    --save-model '$learned_model' --library-error-rate $task.library_error_rate
#elif $task.kind == 'restore'
    --restore
#elif $task.use.source == 'saved'
    --model $named($task.use.model)
    #if $task.kind == 'fastq'
        $task.writing.force
    #end if
#else
    --no-model
#end if

#if $task.kind not in ('learn', 'restore') and $task.writing.bins
    --bins '$task.writing.bins'
#end if
#if $task.kind in ('recalibrate', 'apply')
    #if $task.writing.sites
        --sites $named($task.writing.sites)
    #end if
    $task.writing.discard_old_qualities
#end if
@COMMON_OPTIONS@
@END@
    ]]></command>
    <expand macro="advice" wrapper="qual_recalibrate"/>
    <inputs>
        <conditional name="task">
            <param name="kind" type="select" label="What to do">
                <option value="recalibrate" selected="true">Learn from aligned reads and recalibrate them</option>
                <option value="pairs">Learn from paired FASTQ and recalibrate it, with no reference</option>
                <option value="learn">Only learn a model from aligned reads</option>
                <option value="apply">Apply a model to BAM, CRAM or SAM</option>
                <option value="fastq">Apply a model to FASTQ</option>
                <option value="restore">Restore the qualities from before recalibration</option>
            </param>
            <when value="recalibrate">
                <expand macro="learning"/>
                <expand macro="writing_alignments"/>
            </when>
            <when value="pairs">
                <conditional name="library">
                    <param name="layout" type="select" label="Layout of the reads" help="Some of the mates must overlap">
                        <option value="paired" selected="true">A pair of files</option>
                        <option value="interleaved">One file in which mates alternate</option>
                    </param>
                    <expand macro="mates"/>
                </conditional>
                <param argument="--library-error-rate" type="float" value="0.0002" min="0" max="0.1" label="Errors for each base that the library already holds" help="Both mates share these, so they can't be measured without a reference"/>
                <expand macro="writing"/>
            </when>
            <when value="learn">
                <expand macro="learning"/>
            </when>
            <when value="apply">
                <expand macro="aligned_reads" label="Reads, aligned or not"/>
                <expand macro="model"/>
                <expand macro="cram_reference"/>
                <expand macro="writing_alignments"/>
            </when>
            <when value="fastq">
                <conditional name="library">
                    <param name="layout" type="select" label="Layout of the reads" help="The datatype gives the quality scale: fastqillumina and fastqsolexa are converted to fastqsanger">
                        <option value="single" selected="true">One file</option>
                        <option value="paired">A pair of files</option>
                        <option value="interleaved">One file in which mates alternate</option>
                    </param>
                    <when value="single">
                        <param name="fastq" type="data" format="@FASTQ_TYPES@" label="Reads"/>
                        <param argument="--read-number" type="select" label="The file holds">
                            <option value="titles" selected="true">What each read's title says, or else first mates</option>
                            <option value="1">First mates, or single reads</option>
                            <option value="2">Second mates</option>
                        </param>
                    </when>
                    <expand macro="mates"/>
                </conditional>
                <expand macro="model"/>
                <expand macro="writing">
                    <param argument="--read-group" type="text" optional="true" label="Use this read group of the model" help="If empty: what all its groups share">
                        <expand macro="verbatim"/>
                    </param>
                    <param argument="--force" type="boolean" truevalue="--force" falsevalue="" label="Apply the model even if the reads look recalibrated already"/>
                </expand>
            </when>
            <when value="restore">
                <expand macro="aligned_reads" label="Recalibrated reads"/>
                <expand macro="cram_reference"/>
            </when>
        </conditional>
        <expand macro="extras"/>
    </inputs>
    <outputs>
        <expand macro="common_outputs"/>
        <data name="learned_model" format="json" label="${tool.name} on ${on_string}: recalibration model">
            <filter>task['kind'] in ('recalibrate', 'pairs', 'learn')</filter>
        </data>
        <data name="new_reads" format_source="task|reads" label="${tool.name} on ${on_string}: ${'restored' if $task.kind == 'restore' else 'recalibrated'} reads">
            <filter>task['kind'] in ('recalibrate', 'apply', 'restore')</filter>
        </data>
        <data name="new_fastq" format="fastqsanger.gz" label="${tool.name} on ${on_string}: recalibrated FASTQ">
            <filter>task['kind'] in ('pairs', 'fastq') and task['library']['layout'] != 'paired'</filter>
        </data>
        <collection name="new_pair" type="paired" label="${tool.name} on ${on_string}: recalibrated pairs">
            <data name="forward" format="fastqsanger.gz"/>
            <data name="reverse" format="fastqsanger.gz"/>
            <filter>task['kind'] in ('pairs', 'fastq') and task['library']['layout'] == 'paired'</filter>
        </collection>
    </outputs>
    <tests>
        <!-- The simulated qualities are 2 to 10 Phred too high. -->
        <test expect_num_outputs="3">
            <conditional name="task">
                <param name="reads" value="reads.bam" ftype="bam"/>
                <expand macro="test_reference"/>
                <section name="variants">
                    <param name="known_sites" value="true-variants.vcf" ftype="vcf"/>
                </section>
                <section name="writing">
                    <param name="sites" value="true-errors.bed" ftype="interval"/>
                </section>
            </conditional>
            <param name="extras" value="summary"/>
            <output name="new_reads" ftype="bam">
                <assert_contents>
                    <has_size min="1000000"/>
                </assert_contents>
            </output>
            <output name="learned_model">
                <assert_contents>
                    <has_text text="sample1.1"/>
                </assert_contents>
            </output>
            <output name="summary">
                <assert_contents>
                    <has_text_matching expression="&quot;calls_lowered_at_sites&quot;: \d{4}"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="5">
            <conditional name="task">
                <param name="kind" value="pairs"/>
                <conditional name="library">
                    <param name="layout" value="paired"/>
                    <param name="pair">
                        <collection type="paired">
                            <element name="forward" value="pairs_R1.fastq" ftype="fastqsanger"/>
                            <element name="reverse" value="pairs_R2.fastq" ftype="fastqsanger"/>
                        </collection>
                    </param>
                </conditional>
                <section name="writing">
                    <param name="bins" value="10,40"/>
                </section>
            </conditional>
            <param name="extras" value="verdict"/>
            <output_collection name="new_pair" type="paired" count="2">
                <element name="reverse" ftype="fastqsanger.gz" decompress="true">
                    <assert_contents>
                        <has_line_matching expression="[+I]{100}" n="2000"/>
                    </assert_contents>
                </element>
            </output_collection>
        </test>
        <test expect_num_outputs="2">
            <conditional name="task">
                <param name="kind" value="apply"/>
                <param name="reads" value="reads.cram" ftype="cram"/>
                <conditional name="use">
                    <param name="source" value="none"/>
                </conditional>
                <expand macro="test_cached_reference"/>
                <section name="writing">
                    <param name="bins" value="10,40"/>
                </section>
            </conditional>
            <param name="extras" value="summary"/>
            <output name="new_reads" ftype="cram">
                <assert_contents>
                    <has_size min="500000"/>
                </assert_contents>
            </output>
            <output name="summary">
                <assert_contents>
                    <has_json_property_with_value property="records" value="11752"/>
                </assert_contents>
            </output>
        </test>
        <!-- The contig's name reaches the tool as it was typed. -->
        <test expect_failure="true">
            <conditional name="task">
                <param name="kind" value="learn"/>
                <param name="reads" value="reads.bam" ftype="bam"/>
                <expand macro="test_cached_reference"/>
                <section name="variants">
                    <param name="control_contig" value="it's $(echo chr1)"/>
                </section>
            </conditional>
            <assert_stderr>
                <has_text text="it's $(echo chr1)"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**When to use it**

A base quality of 30 promises one error in 1,000, but instruments often break that promise, and
variant callers believe them. This tool measures how often your run really erred, and rewrites the
qualities to match. Run it after alignment and duplicate marking, and before variant calling.

It needs no list of known variants, so it works for any species. It tells true variants from errors
by deep coverage in both directions, or by overlapping mates. If your data have neither, it stops
and asks for known variants or a control. It also lowers the qualities at the run's own error sites.

Paired FASTQ needs no reference, because there the tool learns from mates that overlap.

**Outputs**

- The *reads*, in the format that they came in. Only the qualities change. BAM, CRAM and SAM keep
  the old ones in a tag, so they can be restored; FASTQ does not.
- The *model*, which can recalibrate other reads of the same run, also before alignment.
- The *verdict* and the *full report*. In the plot of stated against observed quality, honest qualities
  lie on the diagonal.

If the qualities can't be improved, the tool says so and leaves them alone.
    ]]></help>
    <citations>
        <expand macro="cite_ibis"/>
    </citations>
</tool>
