<tool id="miscall_syscall_classify" name="syscall-classify" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>marks the variants that are sequencing errors</description>
    <macros>
        <import>macros.xml</import>
        <xml name="table" tokens="help" token_optional="false">
            <param argument="--sites" type="data" format="tabular,tsv,csv,txt" optional="@OPTIONAL@" label="Sites to judge" help="@HELP@">
                <expand macro="only_tables">
                    <filter type="add_value" value="tsv"/>
                    <filter type="add_value" value="csv"/>
                </expand>
            </param>
        </xml>
        <xml name="features">
            <param argument="--features" type="select" label="Method">
                <option value="default" selected="true">All evidence and causes (recommended)</option>
                <option value="paper">SysCall as published in 2011</option>
            </param>
        </xml>
        <xml name="more_reads" tokens="label">
            <param name="reads" type="data" format="bam,unsorted.bam,cram,sam" multiple="true" optional="true" label="@LABEL@" help="Datasets or a collection, which may also hold the reads above"/>
        </xml>
    </macros>
    <expand macro="edam" operation="operation_3195"/>
    <expand macro="requirements" command="syscall-classify"/>
    <command detect_errors="exit_code"><![CDATA[
@BEGIN@
syscall-classify $named($reads)
#if $more.kind == 'none'
    $label_from_collection($reads)
#else
    #for $dataset in $more.reads or []
        #if str($dataset) != str($reads)
            $named($dataset)
        #end if
    #end for
#end if
#if $more.kind == 'replicates'
    --replicates
#end if
#if $tumour.kind == 'matched'
    --normal $named($tumour.normal)
#end if
@REFERENCE@
#if $candidates.source == 'reads'
    --min-alt-fraction $candidates.min_alt_fraction
    --min-alt-reads $candidates.min_alt_reads
#elif $candidates.source == 'asked'
    #for $text in str($candidates.site).split()
        --site=${shlex.quote($text)}
    #end for
#else
    --sites $named($candidates.sites)
#end if
#if $candidates.source == 'bed'
    --sites-format bed
#elif $candidates.source == 'positions'
    --sites-format $candidates.sites_format
#end if
#if $classifier.source == 'saved'
    --model $named($classifier.model)
#else
    --features $classifier.features
#end if
#if $classifier.source == 'train'
    --train --labels $classifier.labels
#end if
#if $classifier.source == 'train' or ($classifier.source == 'bundled' and $classifier.save_model)
    --save-model '$trained_model'
#end if
#if $panel
    --panel $named($panel)
#end if
--threshold $advanced.threshold
#if str($fdr)
    --fdr $fdr
#end if
$drop_filtered
$advanced.with_features
#if $advanced.sample
    --sample=${shlex.quote(str($advanced.sample))}
#end if
--seed $advanced.seed
@READ_FILTER@
@COMMON_OPTIONS@
#if $format == 'same' and $candidates.source == 'table'
    --format table --output '$marked_table'
#else
    --format ${'vcf' if $format == 'same' else $format} --output '$judged'
#end if
#if $format == 'bed'
    $name_columns(['judged'])
#end if
@END@
    ]]></command>
    <expand macro="advice" wrapper="syscall_classify"/>
    <inputs>
        <expand macro="aligned_reads" help="The reads that the variants were called from"/>
        <conditional name="more">
            <param name="kind" type="select" label="Are there more files of reads?">
                <option value="none" selected="true">No</option>
                <option value="replicates">Replicates (libraries of the same sample, which must agree on a variant)</option>
                <option value="samples">Other samples (each judges its own column of the VCF)</option>
            </param>
            <when value="none"/>
            <when value="replicates">
                <expand macro="more_reads" label="Reads of the other libraries"/>
            </when>
            <when value="samples">
                <expand macro="more_reads" label="Reads of the other samples"/>
            </when>
        </conditional>
        <conditional name="tumour">
            <param name="kind" type="select" label="Is this a tumour with a normal?">
                <option value="alone" selected="true">No</option>
                <option value="matched">Yes: also mark what the normal shows</option>
            </param>
            <when value="alone"/>
            <when value="matched">
                <!-- Optional, so that the form doesn't start with the tumour's reads here too. -->
                <param argument="--normal" type="data" format="bam,unsorted.bam,cram,sam" optional="true" label="Reads of the normal" help="Choose one"/>
            </when>
        </conditional>
        <expand macro="reference"/>
        <conditional name="candidates">
            <param name="source" type="select" label="Which sites to judge">
                <option value="calls" selected="true">Variants in a VCF or BCF</option>
                <option value="table">Variants in a table of iVar or VarScan</option>
                <option value="bed">The sites of a BED file</option>
                <option value="positions">A table of positions</option>
                <option value="asked">A few sites that I type</option>
                <option value="reads">Find candidates in the reads</option>
            </param>
            <when value="calls">
                <param argument="--sites" type="data" format="vcf,vcf_bgzip,bcf" label="Sites to judge"/>
            </when>
            <when value="table">
                <expand macro="table" help="Choose the variant caller's table" optional="true"/>
            </when>
            <when value="bed">
                <param argument="--sites" type="data" format="bed" label="Sites to judge"/>
            </when>
            <when value="positions">
                <expand macro="table" help="A table with a contig and a position in each row"/>
                <param argument="--sites-format" type="select" label="The first base of a contig is position">
                    <option value="positions" selected="true">1</option>
                    <option value="positions0">0</option>
                </param>
            </when>
            <when value="asked">
                <param argument="--site" type="text" optional="false" label="A few sites that I type" help="As in chr7:140753336:A:T or chr7:140753336, with spaces between them">
                    <expand macro="verbatim"/>
                    <validator type="regex" message="Expected at least one site">\s*\S</validator>
                </param>
            </when>
            <when value="reads">
                <param argument="--min-alt-fraction" type="float" value="0.1" min="0" max="1" label="Least share of base calls that differ from the reference"/>
                <param argument="--min-alt-reads" type="integer" value="5" min="1" max="1000000" label="Least number of such base calls"/>
            </when>
        </conditional>
        <expand macro="primers"/>
        <conditional name="classifier">
            <param name="source" type="select" label="Learn the run's errors">
                <option value="bundled" selected="true">From a sample of these reads</option>
                <option value="train">From all these reads (slower), and save the model</option>
                <option value="saved">From a model in the history</option>
            </param>
            <when value="bundled">
                <expand macro="features"/>
                <param argument="--save-model" type="boolean" label="Save the model" help="For other regions of this sample, or for a thin sample of the same run"/>
            </when>
            <when value="train">
                <expand macro="features"/>
                <param argument="--labels" type="select" label="Rule by which mates label the training sites" help="Only for SysCall as published">
                    <option value="relaxed" selected="true">Relaxed (recommended)</option>
                    <option value="paper">The paper's, which needs a very deep run</option>
                </param>
            </when>
            <when value="saved">
                <expand macro="saved_model" argument="--model" label="Saved model" help="It is the output of an earlier syscall-classify job"/>
            </when>
        </conditional>
        <expand macro="error_sites" argument="--panel" label="Panel" help="What errorpair-scan built from the samples of this plate or instrument"/>
        <param argument="--fdr" type="float" optional="true" label="False discovery rate" help="Also marks the variants that can't be told from noise. Try 0.05 if your variant caller reports all that a few reads show. If empty, a variant is never marked for being rare">
            <validator type="in_range" min="0.000000001" max="0.999" message="Expected a number between 0 and 1"/>
        </param>
        <param argument="--format" type="select" label="Output format">
            <option value="same" selected="true">VCF, or the table of iVar or VarScan with our columns added</option>
            <option value="vcf">VCF</option>
            <option value="bcf">BCF</option>
            <option value="tsv">Table with a row for each allele</option>
            <option value="bed">BED</option>
            <option value="bed6">BED with only the six standard columns, for GATK and Picard</option>
        </param>
        <param argument="--drop-filtered" type="boolean" truevalue="--drop-filtered" falsevalue="" label="Leave out what would be marked"/>
        <expand macro="extras">
            <option value="het">List of the sites that are kept</option>
            <option value="errors">List of the sites that are errors</option>
        </expand>
        <section name="advanced" title="Advanced options" expanded="false">
            <param argument="--threshold" type="float" value="0.5" min="0" max="1" label="Threshold" help="Lower it to mark fewer variants as errors"/>
            <param argument="--with-features" type="boolean" truevalue="--with-features" falsevalue="" label="Add the evidence behind each verdict"/>
            <param argument="--sample" type="text" optional="true" label="Judge by this sample alone" help="If empty: the VCF's samples are matched to those of the reads by name">
                <expand macro="verbatim"/>
            </param>
            <expand macro="seed"/>
        </section>
        <expand macro="read_filter"/>
    </inputs>
    <outputs>
        <expand macro="common_outputs"/>
        <expand macro="extra" name="het" format="tabular" label="list of kept sites">
            <expand macro="columns" names="site,posterior"/>
        </expand>
        <expand macro="extra" name="errors" format="tabular" label="list of errors">
            <expand macro="columns" names="site,posterior"/>
        </expand>
        <data name="trained_model" format="json" label="${tool.name} on ${on_string}: classifier model">
            <filter>classifier['source'] == 'train' or classifier.get('save_model')</filter>
        </data>
        <data name="marked_table" format_source="candidates|sites" label="${tool.name} on ${on_string}: table ${'without the errors' if $drop_filtered else 'with errors marked'}">
            <filter>format == 'same' and candidates['source'] == 'table'</filter>
        </data>
        <data name="judged" format="vcf" label="${tool.name} on ${on_string}: variants ${'without the errors' if $drop_filtered else 'with errors marked'}">
            <filter>format != 'same' or candidates['source'] != 'table'</filter>
            <change_format>
                <when input="format" value="bcf" format="bcf"/>
                <when input="format" value="tsv" format="tabular"/>
                <when input="format" value="bed" format="bed"/>
                <when input="format" value="bed6" format="bed"/>
            </change_format>
        </data>
    </outputs>
    <tests>
        <!-- chr1:70 is a planted variant, and chr1:158 a planted error. -->
        <test expect_num_outputs="3">
            <param name="reads" value="reads.bam" ftype="bam"/>
            <expand macro="test_reference"/>
            <conditional name="candidates">
                <param name="sites" value="calls.vcf" ftype="vcf"/>
            </conditional>
            <param name="panel" value="true-errors.bed" ftype="interval"/>
            <param name="fdr" value="0.05"/>
            <param name="extras" value="het,errors"/>
            <output name="judged" ftype="vcf">
                <assert_contents>
                    <has_text text="##FILTER=&lt;ID=WithinNoise"/>
                    <has_line_matching expression="chr1\t158\t.*SYSCALL_CAUSE=instrument.*"/>
                    <has_line_matching expression="chr1\t70\t.*\tPASS\t.*SYSCALL=.*"/>
                    <has_line_matching expression="chr.*" n="194"/>
                    <!-- No folder of the server's is named. -->
                    <has_line_matching expression="##miscallCommand=syscall-classify reads.bam [^/]*"/>
                </assert_contents>
            </output>
            <output name="het">
                <assert_contents>
                    <has_line_matching expression="chr1:70\t.*"/>
                </assert_contents>
            </output>
            <output name="errors">
                <assert_contents>
                    <has_line_matching expression="chr1:158\t.*"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="2">
            <param name="reads" value="reads.cram" ftype="cram"/>
            <expand macro="test_cached_reference"/>
            <conditional name="candidates">
                <param name="source" value="reads"/>
            </conditional>
            <conditional name="classifier">
                <param name="features" value="paper"/>
            </conditional>
            <param name="format" value="tsv"/>
            <param name="extras" value="multiqc"/>
            <section name="advanced">
                <param name="with_features" value="true"/>
            </section>
            <output name="judged" ftype="tabular">
                <assert_contents>
                    <has_text text="q1_minus_q2"/>
                    <has_line_matching expression="chr1\t158\tT\tG\t\S+\terror\t.*"/>
                </assert_contents>
            </output>
            <output name="multiqc">
                <assert_contents>
                    <has_text text="sample1"/>
                </assert_contents>
            </output>
        </test>
        <!-- 426 is a planted variant, and 2806 an error of the first library. -->
        <test expect_num_outputs="2">
            <param name="reads" value="tumour/reads.bam" ftype="bam"/>
            <conditional name="more">
                <param name="kind" value="replicates"/>
                <param name="reads" value="tumour/replicate.bam" ftype="bam"/>
            </conditional>
            <expand macro="test_reference" fasta="tumour/ref.fa"/>
            <conditional name="candidates">
                <param name="source" value="asked"/>
                <param name="site" value="chr1:426 chr1:2806:A:T"/>
            </conditional>
            <param name="format" value="bed"/>
            <param name="extras" value="report"/>
            <output name="judged" ftype="bed">
                <assert_contents>
                    <has_line_matching expression="chr1\t425\t426\tT&gt;G\t.*\treal\t.*"/>
                    <has_line_matching expression="chr1\t2805\t.*one_library\t.*"/>
                </assert_contents>
                <metadata name="column_names" value="chrom,start,end,name,score,strand,ref,alt,posterior,verdict,reason,alt_forward,depth_forward,alt_reverse,depth_reverse,cause,fdr,fraction,limit,sample"/>
            </output>
            <output name="report">
                <assert_contents>
                    <not_has_text text=" --drop-filtered"/>
                </assert_contents>
            </output>
        </test>
        <!-- One dataset in two fields: the message names the field that it doesn't suit. -->
        <test expect_failure="true">
            <param name="reads" value="amplicons/reads.bam" ftype="bam"/>
            <expand macro="test_reference" fasta="amplicons/ref.fa"/>
            <conditional name="candidates">
                <param name="source" value="table"/>
                <param name="sites" value="amplicons/ivar.tsv" ftype="tabular"/>
            </conditional>
            <param name="primers" value="amplicons/ivar.tsv" ftype="tabular"/>
            <assert_stderr>
                <has_text text="ivar.tsv (&quot;Amplicon primers&quot;)"/>
            </assert_stderr>
        </test>
        <!-- The sample's name reaches the tool as it was typed. -->
        <test expect_failure="true">
            <param name="reads" value="reads.bam" ftype="bam"/>
            <expand macro="test_cached_reference"/>
            <conditional name="candidates">
                <param name="sites" value="calls.vcf" ftype="vcf"/>
            </conditional>
            <section name="advanced">
                <param name="sample" value="it's $(echo sample1)"/>
            </section>
            <assert_stderr>
                <has_text text="it's $(echo sample1)"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**When to use it**

Use it after any variant caller, to find the variants that are really mistakes of the sequencer, the
library or the aligner. It matters most where true variants are rare too, as in RNA, tumours and
viruses. It learns your run's errors from the reads themselves, and needs no list of known variants.
For amplicon reads, give the primers. One library can't show an early PCR error, so give a normal,
replicates or a panel if you have them. UMIs are used without being asked for.

**How to read the VCF**

Errors are marked, and removed only if you choose to leave them out.

- ``FILTER`` is ``SystematicError`` where the variant is most likely an error, and ``InNormal`` where
  the normal shows it too. If you gave a false discovery rate, it is ``WithinNoise`` where the run's
  noise would often give such reads.
- ``SYSCALL`` is the probability that the allele is in the sample, from 0 to 1.
- ``SYSCALL_CAUSE`` names the cause of an error, from the table below.
- ``SYSCALL_FDR`` is the lowest false discovery rate at which the variant stands.
- ``SYSCALL_FRACTION`` is the share of the molecules that hold the allele, and ``SYSCALL_LIMIT`` the
  least share at which it would be called real nine times in ten.
- ``SYSCALL_UNDECIDED`` marks variants that the reads can't decide. They are not errors, and
  ``SYSCALL_REASON`` says why.

=============== ====================================================================================
Cause           What happened
=============== ====================================================================================
``instrument``  The sequencer misread the base. Such base calls are often poor, keep to one read direction, or are contradicted by the read's mate
``damage``      One strand of the DNA was chemically changed before sequencing, as by oxidation or by formalin (FFPE)
``slippage``    The polymerase slipped in a repeat, and added or lost a unit
``hairpin``     The end of a molecule folded back on itself, and was copied from the wrong place
``alignment``   The reads are right, but their ends are aligned wrongly, as beside an insertion or deletion
``mismapping``  The reads come from another copy of this sequence
``adapter``     The base lies beyond the molecule's end
``primer``      The base comes from an amplicon's primer, and not from the sample
``one_library`` One replicate shows it, and another would have shown it but doesn't
=============== ====================================================================================

Tables and BED give the same in the columns ``posterior``, ``verdict``, ``reason``, ``cause``,
``fdr``, ``fraction`` and ``limit``, with the variant's reads and all reads in each direction, and the
``sample`` that decided. A table of iVar or VarScan comes back with these columns on its right. The
*full report* gives one sentence of evidence for each allele.
    ]]></help>
    <citations>
        <expand macro="cite_syscall"/>
    </citations>
</tool>
