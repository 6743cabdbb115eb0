<tool id="miscall_svm_basecall" name="svm-basecall" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>calls bases from Illumina intensities</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="edam" operation="operation_3185"/>
    <expand macro="requirements" command="svm-basecall"/>
    <command detect_errors="exit_code"><![CDATA[
@BEGIN@
svm-basecall
@INTENSITIES@
@REFERENCE@
#if $caller.method == 'saved'
    --model $named($caller.model)
#else
    --method $caller.method
#end if
#if $caller.method == 'svm'
    --degree $caller.degree
#elif $caller.method == 'mixture'
    $caller.full_em
    $caller.iupac
    $caller.rank
    #if $caller.trim != 'none'
        --trim $caller.trim
    #end if
#end if
#for $dataset in $training.calls or []
    --calls $named($dataset)
#end for
--max-mismatches $training.max_mismatches
--train-clusters $training.train_clusters
--train-tiles $training.train_tiles
--seed $training.seed
#set $extras = [e for e in $getVar('extras') or [] if str(e) != 'placed_bam' or $reference.source != 'none']
@COMMON_OPTIONS@
#if $format == 'paired'
    --format fastq.gz --output '$pair.forward' --output2 '$pair.reverse'
#else
    --format $format --output '$called'
#end if
@END@
    ]]></command>
    <expand macro="advice" wrapper="svm_basecall"/>
    <inputs>
        <expand macro="intensities" help="The output of intensity-correct; or raw intensities, as a run folder's tar or zip archive or as _int.txt or CIF files"/>
        <expand macro="optional_reference" help="The genome of the sample, or of a spike-in such as PhiX. The caller learns from it, but never copies a base from it"/>
        <conditional name="caller">
            <param argument="--method" type="select" label="Method">
                <option value="auto" selected="true">Automatic: the most accurate</option>
                <option value="svm">Support vector machines, as in Ibis (2009)</option>
                <option value="mixture">Gaussian mixture, as in Rolexa (2008)</option>
                <option value="saved">A model from the history</option>
            </param>
            <when value="auto"/>
            <when value="svm">
                <param argument="--degree" type="integer" value="1" min="1" max="3" label="Polynomial degree" help="Higher degrees are slower"/>
            </when>
            <when value="mixture">
                <param argument="--full-em" type="boolean" truevalue="--full-em" falsevalue="" label="Fit until convergence, not in one step"/>
                <param argument="--iupac" type="boolean" truevalue="--iupac" falsevalue="" label="Write ambiguity codes for uncertain bases" help="Such as R for A or G. Many aligners treat them as N"/>
                <param argument="--trim" type="select" label="Keep only the most certain stretch of each read" help="The paper's cut-offs on the total entropy. A lower one gives shorter and cleaner reads">
                    <option value="none" selected="true">No, keep whole reads</option>
                    <option value="2">2 bits</option>
                    <option value="4">4 bits</option>
                    <option value="6">6 bits</option>
                    <option value="8">8 bits</option>
                    <option value="log">A cut-off that grows with the logarithm of the length</option>
                    <option value="exp">A cut-off that grows exponentially with the length</option>
                </param>
                <param argument="--rank" type="boolean" truevalue="--rank" falsevalue="" label="Put each tile's most certain reads first"/>
            </when>
            <when value="saved">
                <expand macro="saved_model" argument="--model" label="Saved model" help="It is the output of an earlier svm-basecall job, as on the run's control lane"/>
            </when>
        </conditional>
        <param argument="--format" type="select" label="Output format">
            <option value="fastq.gz" selected="true">One FASTQ file (mates interleaved)</option>
            <option value="paired">A pair of FASTQ files</option>
            <option value="bam">Unaligned BAM</option>
        </param>
        <expand macro="extras">
            <option value="save_model">The trained model (JSON)</option>
            <option value="index_output">Index reads (FASTQ; empty if the run has none)</option>
            <option value="placed_bam">Reads placed on the reference, if you give one (BAM, for qual-recalibrate)</option>
        </expand>
        <section name="training" title="Training" expanded="false">
            <param argument="--calls" type="data" format="fastqsanger,fastqsanger.gz,tabular,txt,tar,tar.gz,zip,binary" multiple="true" optional="true" label="Start from these base calls" help="Such as the instrument's own: FASTQ, _seq.txt, _qseq.txt, BCL, a run folder's archive or aligned BAM. If empty: a first pass of this tool"/>
            <param argument="--max-mismatches" type="integer" value="5" min="0" max="100" label="Most mismatches in a read that counts as mapped"/>
            <param argument="--train-clusters" type="integer" value="60000" min="100" max="1000000" label="Clusters to train and test on"/>
            <param argument="--train-tiles" type="integer" value="10" min="1" max="500" label="Most tiles to take them from"/>
            <expand macro="seed"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="common_outputs"/>
        <expand macro="extra" name="save_model" format="json" label="base-calling model"/>
        <expand macro="extra" name="index_output" format="fastqsanger.gz" label="index reads">
            <change_format>
                <when input="format" value="bam" format="fastqsanger"/>
            </change_format>
        </expand>
        <expand macro="extra" name="placed_bam" format="bam" label="reads placed on the reference">
            <filter>reference['source'] != 'none'</filter>
        </expand>
        <data name="called" format="fastqsanger.gz" label="${tool.name} on ${on_string}: reads">
            <filter>format != 'paired'</filter>
            <change_format>
                <when input="format" value="bam" format="unsorted.bam"/>
            </change_format>
        </data>
        <collection name="pair" type="paired" label="${tool.name} on ${on_string}: paired reads">
            <data name="forward" format="fastqsanger.gz"/>
            <data name="reverse" format="fastqsanger.gz"/>
            <filter>format == 'paired'</filter>
        </collection>
    </outputs>
    <tests>
        <!-- The expected bases are the first lines of truth.txt and run-truth.txt. -->
        <test expect_num_outputs="4">
            <param name="intensities" value="intensities/s_1_0001_int.txt" ftype="tabular"/>
            <expand macro="test_reference" fasta="intensities/genome.fa"/>
            <conditional name="caller">
                <param name="method" value="svm"/>
            </conditional>
            <param name="extras" value="summary,save_model,index_output"/>
            <output name="called" ftype="fastqsanger.gz" decompress="true">
                <assert_contents>
                    <has_n_lines n="4800"/>
                    <has_line line="CAACGAGGCTTACGGATATTAAGCCTCCTGTT"/>
                </assert_contents>
            </output>
            <output name="save_model">
                <assert_contents>
                    <has_json_property_with_text property="method" text="svm"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="4">
            <param name="intensities" value="intensities/run.tar" ftype="tar"/>
            <expand macro="test_no_reference"/>
            <conditional name="caller">
                <param name="method" value="mixture"/>
                <param name="rank" value="true"/>
            </conditional>
            <param name="format" value="paired"/>
            <param name="extras" value="index_output,placed_bam"/>
            <output_collection name="pair" type="paired" count="2">
                <element name="reverse" ftype="fastqsanger.gz" decompress="true">
                    <assert_contents>
                        <has_n_lines n="2400"/>
                        <has_line line="GTCCGCACCATTCTGGAACCCACGAT"/>
                    </assert_contents>
                </element>
            </output_collection>
            <output name="index_output" ftype="fastqsanger.gz" decompress="true">
                <assert_contents>
                    <has_line line="AAATAG"/>
                </assert_contents>
            </output>
        </test>
        <test expect_failure="true">
            <param name="intensities" value="intensities/s_1_0001_int.txt" ftype="tabular"/>
            <expand macro="test_no_reference"/>
            <param name="format" value="paired"/>
            <assert_stderr>
                <has_text text="two mates"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**When to use it**

To call the bases of a Genome Analyzer, HiSeq or MiSeq run again from its light intensities. The
caller learns from the run itself. It takes raw intensities, or those of **intensity-correct**.

Give a reference if you can: the sample's own genome, or that of a spike-in such as PhiX. Reads that
match it show the caller what each base looks like and how often it errs. Without one, the qualities
are only the caller's own estimates.

For a run with a control lane, train on that lane with *The trained model* as a further output, then
call the other lanes with that model.

**Outputs**

- The *reads*, with Sanger qualities, ready for any aligner. Mates and index reads are told apart by
  the run folder's RunInfo.xml, or by the *Read structure* that you give.
- The *report*. With a reference it gives the share of perfect reads and the error rate in each
  cycle, measured on reads that the caller did not train on, and shows whether the qualities are
  honest.
    ]]></help>
    <citations>
        <expand macro="cite_ibis"/>
        <expand macro="cite_rolexa"/>
    </citations>
</tool>
