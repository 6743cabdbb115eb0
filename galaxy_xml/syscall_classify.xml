<tool id="miscall_syscall_classify" name="syscall-classify" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>marks the variants that are sequencing errors</description>
    <macros>
        <import>macros.xml</import>
        <token name="@VERDICT_COLUMNS@">ref,alt,posterior,verdict,reason,alt_forward,depth_forward,alt_reverse,depth_reverse</token>
        <xml name="table" tokens="label">
            <param argument="--sites" type="data" format="tabular,tsv,csv,txt" label="@LABEL@">
                <expand macro="only_tables">
                    <filter type="add_value" value="tsv"/>
                    <filter type="add_value" value="csv"/>
                </expand>
            </param>
        </xml>
        <xml name="features">
            <param argument="--features" type="select" label="Evidence">
                <option value="default" selected="true">Qualities, directions and mates (recommended)</option>
                <option value="paper">The six features of the SysCall paper (2011)</option>
            </param>
        </xml>
    </macros>
    <expand macro="edam" operation="operation_3195"/>
    <expand macro="requirements" command="syscall-classify"/>
    <command detect_errors="exit_code"><![CDATA[
@BEGIN@
syscall-classify $named($reads)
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
    --train --labels $classifier.labels --save-model '$trained_model'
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
@END@
    ]]></command>
    <inputs>
        <expand macro="aligned_reads" help="The reads that the variants were called from"/>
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
                <param argument="--sites" type="data" format="vcf,vcf_bgzip,bcf" label="Variants"/>
            </when>
            <when value="table">
                <expand macro="table" label="The variant caller's table"/>
            </when>
            <when value="bed">
                <param argument="--sites" type="data" format="bed" label="Sites"/>
            </when>
            <when value="positions">
                <expand macro="table" label="Table with a contig and a position in each row"/>
                <param argument="--sites-format" type="select" label="The first base of a contig is position">
                    <option value="positions" selected="true">1</option>
                    <option value="positions0">0</option>
                </param>
            </when>
            <when value="asked">
                <param argument="--site" type="text" optional="false" label="Sites" help="As in chr7:140753336:A:T or chr7:140753336, with spaces between them">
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
            <param name="source" type="select" label="Model" help="Training needs pairs whose mates overlap. If it does no better than the built-in model, that one is kept">
                <option value="bundled" selected="true">The built-in model</option>
                <option value="train">Train on these reads</option>
                <option value="saved">A model from the history</option>
            </param>
            <when value="bundled">
                <expand macro="features"/>
            </when>
            <when value="train">
                <expand macro="features"/>
                <param argument="--labels" type="select" label="Rule by which mates label the training sites">
                    <option value="relaxed" selected="true">Relaxed (recommended)</option>
                    <option value="paper">The paper's, which needs a very deep run</option>
                </param>
            </when>
            <when value="saved">
                <param argument="--model" type="data" format="json" label="Model of an earlier syscall-classify job"/>
            </when>
        </conditional>
        <expand macro="error_sites" argument="--panel" label="Known error sites of this instrument" help="A panel that errorpair-scan built from other samples"/>
        <param argument="--fdr" type="float" optional="true" label="Also mark rare variants that can't be told from noise, at this false discovery rate" help="Try 0.05 if your variant caller reports all that a few reads show. If empty, a variant is never marked for being rare. Not for the paper's features">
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
        <param argument="--drop-filtered" type="boolean" truevalue="--drop-filtered" falsevalue="" label="Leave out the errors instead of marking them"/>
        <expand macro="extras">
            <option value="het">List of the sites that are kept</option>
            <option value="errors">List of the sites that are errors</option>
        </expand>
        <section name="advanced" title="Advanced options" expanded="false">
            <param argument="--threshold" type="float" value="0.5" min="0" max="1" label="Mark a variant if its probability of being real is below" help="Lower it to lose fewer true variants"/>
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
            <filter>classifier['source'] == 'train'</filter>
        </data>
        <data name="marked_table" format_source="candidates|sites" label="${tool.name} on ${on_string}: table with errors marked">
            <filter>format == 'same' and candidates['source'] == 'table'</filter>
        </data>
        <data name="judged" format="vcf" label="${tool.name} on ${on_string}: variants with errors marked">
            <filter>format != 'same' or candidates['source'] != 'table'</filter>
            <change_format>
                <when input="format" value="bcf" format="bcf"/>
                <when input="format" value="tsv" format="tabular"/>
                <when input="format" value="bed" format="bed"/>
                <when input="format" value="bed6" format="bed"/>
            </change_format>
            <actions>
                <conditional name="format">
                    <when value="bed">
                        <action name="column_names" type="metadata" default="chrom,start,end,name,score,strand,@VERDICT_COLUMNS@"/>
                    </when>
                </conditional>
            </actions>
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
                    <has_line_matching expression="chr.*\tT\tG\t\.\tSystematicError\t.*|chr.*\tA\tC\t\.\tSystematicError\t.*" min="75" max="80"/>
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
viruses. It looks at the reads behind each substitution, insertion and deletion. The built-in model
needs no training and no list of known variants. For amplicon reads, give the primers.

**How to read the VCF**

Errors are marked, and removed only if you choose to leave them out.

- ``FILTER`` is ``SystematicError`` where the variant is most likely an error. If you gave a false
  discovery rate, it is ``WithinNoise`` where the run's noise would often give such reads.
- ``SYSCALL`` is the probability that the variant is real, from 0 to 1.
- ``SYSCALL_CAUSE`` names the cause of an error, from the table below.
- ``SYSCALL_FDR`` is the lowest false discovery rate at which the variant stands out from the noise.
- ``SYSCALL_UNDECIDED`` marks variants that the reads can't decide, such as those covered in one
  direction only. They are not filtered, and ``SYSCALL_REASON`` says why.

============== =====================================================================================
Cause          What happened
============== =====================================================================================
``instrument`` The sequencer misread the base. Such base calls are often poor, keep to one read direction, or are contradicted by the read's mate
``damage``     One strand of the DNA was chemically changed before sequencing, as by oxidation or by formalin (FFPE)
``slippage``   The polymerase slipped in a repeat, and added or lost a unit
``hairpin``    The end of a molecule folded back on itself, and was copied from the wrong place
``alignment``  The reads are right, but their ends are aligned wrongly, as beside an insertion or deletion
``primer``     The base comes from an amplicon's primer, and not from the sample
============== =====================================================================================

Tables and BED give the same in the columns ``posterior``, ``verdict``, ``reason``, ``cause`` and
``fdr``, with the variant's reads and all reads in each direction. A table of iVar or VarScan comes
back whole, with these columns on its right.

**Training**

With paired reads that overlap, the tool can learn your own instrument's errors: mates that agree
mark a true variant, and mates that disagree mark an error. The model appears in the history and can
be used for other samples, also for single reads.
    ]]></help>
    <citations>
        <expand macro="cite_syscall"/>
    </citations>
</tool>
