<tool id="miscall_errorpair_scan" name="errorpair-scan" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>checks a run from aligned reads, and finds its error sites</description>
    <macros>
        <import>macros.xml</import>
        <xml name="save_counts">
            <param argument="--save-counts" type="boolean" label="Save the counts" help="To merge them later with those of other regions or samples"/>
        </xml>
    </macros>
    <expand macro="edam" operation="operation_3195"/>
    <expand macro="requirements" command="errorpair-scan"/>
    <command detect_errors="exit_code"><![CDATA[
@BEGIN@
errorpair-scan
#for $dataset in $task.parts if $task.kind in ('merge', 'panel') else [$task.reads]
    $named($dataset)
#end for
#if $task.kind in ('scan', 'compare')
    $label_from_collection($task.reads)
#end if
#if $task.kind == 'panel'
    --panel --min-samples $task.min_samples
    #for $dataset in $task.parts
        --name=${shlex.quote($name_in_collection($dataset))}
    #end for
#elif $task.kind == 'split'
    --split-by $task.split_by
#elif $task.kind == 'compare'
    --compare $named($task.compare)
    #if $task.compare_motif
        --compare-motif '$task.compare_motif'
    #end if
#elif $task.save_counts
    --save-counts '$counts'
#end if
@REFERENCE@
--mode $mode
#if $where.region
    --region=${shlex.quote(str($where.region).strip())}
#end if
#if $where.regions
    --regions $named($where.regions)
#end if
#for $dataset in $where.exclude or []
    --exclude $named($dataset)
#end for
--correction $statistics.correction
--alpha $statistics.alpha
--min-pairs $statistics.min_pairs
--min-calls $statistics.min_calls
--min-fold $statistics.min_fold
--min-rate $statistics.min_rate
#if $mode != 'strand' and str($statistics.error_rate)
    --error-rate $statistics.error_rate
#elif $mode != 'strand'
    --null $statistics.null
#end if
@READ_FILTER@
@COMMON_OPTIONS@
--format $format
--output '$sites'
#set $beds = ['sites'] * ($format == 'bed') + [str(e) for e in $extras or [] if str(e) == 'indel_sites' and $format == 'bed']
#if $beds
    $name_columns($beds)
#end if
@END@
    ]]></command>
    <expand macro="advice" wrapper="errorpair_scan"/>
    <inputs>
        <conditional name="task">
            <param name="kind" type="select" label="What to do">
                <option value="scan" selected="true">Find the error sites of one sample</option>
                <option value="split">Find them for each sample or read group of one file</option>
                <option value="compare">Compare two runs</option>
                <option value="merge">Merge the saved counts of one sample's regions</option>
                <option value="panel">Build a panel from several samples of one instrument</option>
            </param>
            <when value="scan">
                <expand macro="aligned_reads"/>
                <expand macro="save_counts"/>
            </when>
            <when value="split">
                <expand macro="aligned_reads"/>
                <param argument="--split-by" type="select" label="Split by">
                    <option value="sample" selected="true">Sample</option>
                    <option value="read-group">Read group</option>
                </param>
            </when>
            <when value="compare">
                <expand macro="aligned_reads" label="Aligned reads of the first run" help="The sites of this run are listed"/>
                <param argument="--compare" type="data" format="bam,unsorted.bam,cram,sam,npz" optional="true" label="Aligned reads or saved counts of the second run" help="Choose one. The report says how many sites the runs share, and how many they would by chance"/>
                <param argument="--compare-motif" type="text" optional="true" label="Also compare within this context" help="Three bases, such as GGT. If empty: the first run's commonest">
                    <validator type="regex" message="Expected three of A, C, G and T">([ACGTacgt]{3})?$</validator>
                </param>
            </when>
            <when value="merge">
                <param name="parts" type="data" format="npz" multiple="true" label="Saved counts" help="Of regions that don't overlap"/>
                <expand macro="save_counts"/>
            </when>
            <when value="panel">
                <param name="parts" type="data" format="npz,bam,unsorted.bam,cram,sam" multiple="true" label="Saved counts or aligned reads of the samples" help="A sample has its name in the collection, or else that of its reads' header"/>
                <param argument="--min-samples" type="integer" value="1" min="1" label="List a site if at least this many samples show it"/>
            </when>
        </conditional>
        <expand macro="optional_reference" help="The genome that the reads were aligned to. Not needed to merge saved counts"/>
        <expand macro="primers"/>
        <param argument="--mode" type="select" label="How to tell an error from a true variant">
            <option value="auto" selected="true">Automatic (recommended)</option>
            <option value="pairs">Overlapping mates disagree (the SysCall paper's test)</option>
            <option value="strand">The two read directions differ (the SysCall paper's test)</option>
            <option value="reference">Every mismatch is an error (a control, such as PhiX)</option>
        </param>
        <param argument="--format" type="select" label="Columns of the BED">
            <option value="bed" selected="true">All, with the error rates that our other tools use</option>
            <option value="bed6">Only the six standard ones, for GATK and Picard</option>
        </param>
        <expand macro="extras">
            <option value="contexts">Error rate by context (table; the background for motif-logo)</option>
            <option value="substitutions">Error rate by substitution (table)</option>
            <option value="cycles">Error rate by cycle (table)</option>
            <option value="proportions">Observed and expected sites by their share of errors (table)</option>
            <option value="tiles">Error rate by lane and tile (table)</option>
            <option value="damage">Library damage by strand, context and distance from the molecule's end (table)</option>
            <option value="indels">Insertions and deletions by kind of repeat (table)</option>
            <option value="indel_sites">Sites where the reads of one direction gain or lose bases (BED)</option>
        </expand>
        <section name="where" title="Regions to scan or leave out" expanded="false">
            <param argument="--region" type="text" optional="true" label="Scan only this region" help="As in chr1 or chr1:1001-2000, counted from 1">
                <expand macro="verbatim"/>
            </param>
            <param argument="--regions" type="data" format="bed" optional="true" label="Scan only these regions"/>
            <param argument="--exclude" type="data" format="bed,vcf,vcf_bgzip,bcf" multiple="true" optional="true" label="Leave out these sites" help="Such as the known variants of a control"/>
        </section>
        <section name="statistics" title="Statistical options" expanded="false">
            <param argument="--null" type="select" label="Expect random errors" help="Not used by the paper's test of read directions, nor with a fixed background error rate">
                <option value="global" selected="true">At the run's mean rate</option>
                <option value="motif">At each context's own rate</option>
                <option value="quality">As the base qualities state</option>
            </param>
            <param argument="--correction" type="select" label="Correction for many tests">
                <option value="bonferroni" selected="true">Bonferroni</option>
                <option value="bh">Benjamini-Hochberg, which finds more sites</option>
            </param>
            <param argument="--alpha" type="float" value="0.05" label="Significance level">
                <validator type="in_range" min="0.000000000001" max="0.5" message="Expected a number from 1e-12 to 0.5"/>
            </param>
            <param argument="--min-pairs" type="integer" value="10" min="1" max="1000000" label="Overlapping pairs that a site needs for the test of mates"/>
            <param argument="--min-calls" type="integer" value="10" min="1" max="1000000" label="Base calls that a site needs in each direction" help="For a control: in both directions together"/>
            <param argument="--min-fold" type="float" value="5" min="1" label="Least fold over the background rate" help="For the automatic mode"/>
            <param argument="--min-rate" type="float" value="0.01" min="0" max="1" label="Least error rate in the test of read directions" help="For the automatic mode"/>
            <param argument="--error-rate" type="float" optional="true" label="Fixed background error rate" help="To judge two runs or base callers alike. If empty: measured from the run. Not used by the paper's test of read directions">
                <validator type="in_range" min="0.000000000001" max="0.5" message="Expected a number from 1e-12 to 0.5"/>
            </param>
        </section>
        <expand macro="read_filter"/>
    </inputs>
    <outputs>
        <expand macro="common_outputs"/>
        <expand macro="extra" name="substitutions" format="tabular" label="errors by substitution"/>
        <expand macro="extra" name="cycles" format="tabular" label="errors by cycle"/>
        <expand macro="extra" name="proportions" format="tabular" label="sites by their share of errors"/>
        <expand macro="extra" name="tiles" format="tabular" label="errors by tile"/>
        <expand macro="extra" name="damage" format="tabular" label="library damage"/>
        <expand macro="extra" name="indels" format="tabular" label="indels by repeat"/>
        <expand macro="extra" name="contexts" format="tsv" label="errors by context"/>
        <expand macro="extra" name="indel_sites" format="bed" label="indel error sites"/>
        <data name="counts" format="npz" label="${tool.name} on ${on_string}: counts">
            <filter>task.get('save_counts')</filter>
        </data>
        <data name="sites" format="bed" label="${tool.name} on ${on_string}: ${'panel of error sites' if $task.kind == 'panel' else 'error sites'}"/>
    </outputs>
    <tests>
        <!-- 80 sites were planted; the weakest may be missed. -->
        <test expect_num_outputs="8">
            <conditional name="task">
                <param name="kind" value="compare"/>
                <param name="reads" value="reads.bam" ftype="bam"/>
                <param name="compare" value="sample2.bam" ftype="bam"/>
                <param name="compare_motif" value="GGT"/>
            </conditional>
            <expand macro="test_reference"/>
            <param name="extras" value="summary,substitutions,cycles,tiles,damage,indels,indel_sites"/>
            <output name="sites" ftype="bed">
                <assert_contents>
                    <has_text text="GGT&gt;G" min="75" max="80"/>
                    <has_line_matching expression="chr1\t157\t158\tGGT&gt;G\t\d+\t\+\tpairs\t.*"/>
                    <has_n_columns n="18"/>
                </assert_contents>
                <metadata name="column_names" value="chrom,start,end,name,score,strand,test,forward_calls,forward_errors,reverse_calls,reverse_errors,rate,fold,p_value,mean_quality,cycle,same_cycles,kind"/>
            </output>
            <output name="summary">
                <assert_contents>
                    <has_text_matching expression="&quot;shared&quot;: [67]\d"/>
                </assert_contents>
            </output>
            <output name="substitutions">
                <assert_contents>
                    <has_line_matching expression="T&gt;G\t.*"/>
                </assert_contents>
            </output>
            <output name="damage">
                <assert_contents>
                    <has_n_lines min="12"/>
                </assert_contents>
            </output>
            <output name="indel_sites" ftype="bed">
                <assert_contents>
                    <has_text text="repeat_length"/>
                </assert_contents>
            </output>
            <output name="cycles">
                <assert_contents>
                    <has_line_matching expression="2\t100\t.*"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="2">
            <conditional name="task">
                <param name="kind" value="split"/>
                <param name="reads" value="reads.cram" ftype="cram"/>
                <param name="split_by" value="read-group"/>
            </conditional>
            <expand macro="test_cached_reference"/>
            <param name="mode" value="reference"/>
            <param name="extras" value="proportions"/>
            <section name="where">
                <param name="region" value="chr1:1-1000"/>
                <param name="exclude" value="true-variants.vcf" ftype="vcf"/>
            </section>
            <section name="statistics">
                <param name="error_rate" value="0.01"/>
            </section>
            <output name="sites">
                <assert_contents>
                    <has_line_matching expression="chr1\t157\t158\tGGT&gt;G\t\d+\t\+\treference\t.*\tsample1\.1"/>
                    <has_line_matching expression="chr1\t69\t.*" negate="true"/>
                    <not_has_text text="chr2"/>
                </assert_contents>
            </output>
            <output name="proportions">
                <assert_contents>
                    <has_n_columns n="5"/>
                </assert_contents>
            </output>
        </test>
        <!-- The region reaches the tool as it was typed. -->
        <test expect_failure="true">
            <conditional name="task">
                <param name="reads" value="reads.bam" ftype="bam"/>
            </conditional>
            <expand macro="test_cached_reference"/>
            <section name="where">
                <param name="region" value="it's $(echo chr1)"/>
            </section>
            <assert_stderr>
                <has_text text="it's $(echo chr1)"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**When to use it**

Use it to check a run, to compare instruments, or before you trust rare variants. It says whether the
errors come from the instrument or from the library, and lists the sites where the instrument makes
the same mistake in read after read, which looks like a variant. It needs only aligned reads and their
reference, from any species. For reads that are not aligned yet, use **errorpair-scan (FASTQ)**.

Where the two mates of a pair overlap, they read the same molecule twice, so if they disagree one of
them is wrong. Where they don't overlap, an error gives itself away by showing in the reads of one
direction only.

**Read the verdict first**

It names the worst problem, says what to do next, and says how much of the genome could be tested. A
site needs about 10 overlapping pairs, or 10 reads in each direction, so "no sites" in a shallow run
does not mean "no errors".

**The error sites (BED)**

=================================== ================================================================
Column                              Meaning
=================================== ================================================================
name                                ``GGT>G``: after GG, a T was read as G
strand                              the direction of the reads that err
test                                the test that found the site
forward_calls ... reverse_errors    the base calls, and the wrong ones, in each direction
rate, fold                          the share of wrong base calls, and how many times the background that is
p_value                             the chance of so many errors at an ordinary site
mean_quality                        of the wrong base calls; if it is high, a quality filter won't remove them
cycle, same_cycles, kind            whether the wrong base calls come from a few cycles. Then the cycle is at fault, not the sequence, as is common with amplicons: trim the reads
=================================== ================================================================

Next, **motif-logo** draws the sequence around the sites, and **syscall-classify** marks errors in
your VCF.

**Many samples, or a large genome**

Run the tool over a collection with *Save the counts*, then give it the collection of counts. Counts
of one sample's regions *merge* into the result of a single pass. Counts of several samples make a
*panel*, which gives for each site the number of ``samples`` that show the error and the pooled
``rate``. **syscall-classify** and **qual-recalibrate** can use a panel for later samples from the
same instrument.
    ]]></help>
    <citations>
        <expand macro="cite_syscall"/>
    </citations>
</tool>
