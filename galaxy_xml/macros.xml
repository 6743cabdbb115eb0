<macros>
    <token name="@TOOL_VERSION@">0.1.0</token>
    <token name="@VERSION_SUFFIX@">0</token>
    <token name="@PROFILE@">25.0</token>

    <xml name="edam" tokens="operation">
        <edam_topics>
            <edam_topic>topic_3168</edam_topic>
        </edam_topics>
        <edam_operations>
            <edam_operation>@OPERATION@</edam_operation>
        </edam_operations>
    </xml>
    <xml name="requirements" tokens="command">
        <requirements>
            <requirement type="package" version="@TOOL_VERSION@">miscall</requirement>
        </requirements>
        <version_command>@COMMAND@ --version</version_command>
    </xml>

    <!-- The cached genomes are not filtered by the input's build, which is often unset. The tools
         stop on a wrong reference. -->
    <xml name="reference" token_help="The genome that the reads were aligned to">
        <conditional name="reference">
            <param name="source" type="select" label="Source of the reference" help="@HELP@">
                <option value="history" selected="true">A FASTA file from the history</option>
                <option value="cached">A genome on this server</option>
                <yield name="options"/>
            </param>
            <when value="history">
                <param name="fasta" type="data" format="fasta,fasta.gz" label="Reference"/>
            </when>
            <when value="cached">
                <param name="genome" type="select" label="Reference">
                    <options from_data_table="fasta_indexes">
                        <validator type="no_options" message="This server has no genomes; use one from the history"/>
                    </options>
                </param>
            </when>
            <yield name="cases"/>
        </conditional>
    </xml>
    <xml name="optional_reference" tokens="help">
        <expand macro="reference" help="@HELP@">
            <token name="options">
                <option value="none">No reference</option>
            </token>
            <token name="cases">
                <when value="none"/>
            </token>
        </expand>
    </xml>
    <token name="@REFERENCE@"><![CDATA[
#if $reference.source == 'history'
    --reference '$reference.fasta'
#elif $reference.source == 'cached'
    --reference '$reference.genome.fields.path'
#end if
    ]]></token>

    <!-- Links the dataset $reads as $linked, with its index where Galaxy has one. The link keeps
         the dataset's name, which reports fall back on where the reads name no sample. -->
    <token name="@LINK_READS@"><![CDATA[
#import re
#set $linked = './' + re.sub(r'[^A-Za-z0-9_.-]', '_', str($reads.element_identifier))[:100] + '.input'
ln -s '$reads' '$linked' &&
#if $reads.is_of_type('bam')
    ln -s '$reads.metadata.bam_index' '${linked}.bai' &&
#elif $reads.is_of_type('cram') and $reads.metadata.cram_index
    ln -s '$reads.metadata.cram_index' '${linked}.crai' &&
#end if
    ]]></token>
    <xml name="aligned_reads" token_label="Aligned reads" token_help="">
        <param name="reads" type="data" format="bam,unsorted.bam,cram,sam" label="@LABEL@" help="@HELP@"/>
    </xml>
    <!-- Text that is not sanitized. The command must pass it through shlex.quote. -->
    <xml name="verbatim">
        <sanitizer sanitize="false"/>
    </xml>

    <xml name="intensities" tokens="help">
        <param name="intensities" type="data" format="tabular,txt,tar,tar.gz,zip,binary" multiple="true" label="Intensities" help="@HELP@"/>
        <section name="layout" title="Lanes, tiles and reads" expanded="false">
            <param argument="--read-structure" type="text" optional="true" label="Read structure" help="Cycles of each read (T) and index read (B), as in 76T8B76T. If empty: as RunInfo.xml says, or else one read">
                <validator type="regex" message="Expected numbers with T or B, as in 76T8B76T">([0-9]+[TBtb])*$</validator>
            </param>
            <expand macro="number_list" name="lanes" example="1,3"/>
            <expand macro="number_list" name="tiles" example="1101-1108"/>
            <param argument="--passed-only" type="boolean" truevalue="--passed-only" falsevalue="" label="Leave out clusters that failed the instrument's filter"/>
            <param argument="--positions" type="data" format="tabular,txt,binary" optional="true" label="Cluster positions" help="For one tile given as CIF or IPAR text: its _pos.txt, locs or clocs file"/>
            <param name="pass_flags" argument="--filter" type="data" format="binary" optional="true" label="Pass flags" help="For one tile: its .filter file"/>
        </section>
    </xml>
    <xml name="number_list" tokens="name,example">
        <param argument="--@NAME@" type="text" optional="true" label="Read only these @NAME@" help="As in @EXAMPLE@. If empty: all">
            <validator type="regex" message="Expected numbers, as in @EXAMPLE@">[0-9, -]*$</validator>
        </param>
    </xml>
    <token name="@INTENSITIES@"><![CDATA[
#import shlex
#for $dataset in $intensities
    '$dataset'
#end for
--label=${shlex.quote(str($intensities[0].element_identifier))}
#if $layout.read_structure
    --read-structure='$layout.read_structure'
#end if
#if $layout.lanes
    --lanes='$layout.lanes'
#end if
#if $layout.tiles
    --tiles='$layout.tiles'
#end if
$layout.passed_only
#if $layout.positions
    --positions '$layout.positions'
#end if
#if $layout.pass_flags
    --filter '$layout.pass_flags'
#end if
    ]]></token>

    <xml name="read_filter" token_title="Read filter">
        <section name="read_filter" title="@TITLE@" expanded="false">
            <param argument="--min-mapq" type="integer" value="20" min="0" max="255" label="Lowest mapping quality"/>
            <param argument="--min-baseq" type="integer" value="0" min="0" max="255" label="Lowest base quality" help="Most wrong calls have a low quality, so raising this hides them"/>
            <param argument="--keep-duplicates" type="boolean" truevalue="--keep-duplicates" falsevalue="" label="Also use reads marked as duplicates"/>
        </section>
    </xml>
    <token name="@READ_FILTER@"><![CDATA[
--min-mapq $read_filter.min_mapq
--min-baseq $read_filter.min_baseq
$read_filter.keep_duplicates
    ]]></token>

    <xml name="extras">
        <param name="extras" type="select" multiple="true" optional="true" display="checkboxes" label="Further outputs">
            <option value="report" selected="true">Report with plots (HTML)</option>
            <yield/>
            <option value="summary">Summary of all figures (JSON)</option>
            <option value="multiqc">Statistics for MultiQC (JSON)</option>
        </param>
    </xml>
    <xml name="extra" tokens="name,format,label">
        <data name="@NAME@" format="@FORMAT@" label="${tool.name} on ${on_string}: @LABEL@">
            <filter>extras and '@NAME@' in extras</filter>
            <yield/>
        </data>
    </xml>
    <xml name="common_outputs">
        <expand macro="extra" name="report" format="html" label="report"/>
        <expand macro="extra" name="summary" format="json" label="summary"/>
        <expand macro="extra" name="multiqc" format="json" label="MultiQC statistics"/>
    </xml>
    <xml name="columns" tokens="names">
        <actions>
            <action name="column_names" type="metadata" default="@NAMES@"/>
        </actions>
    </xml>
    <!-- Each further output is named after the option that writes it. -->
    <token name="@COMMON_OPTIONS@"><![CDATA[
#for $extra in $extras or []
    --${str($extra).replace('_', '-')} '$getVar(str($extra))'
#end for
--threads "\${GALAXY_SLOTS:-1}"
    ]]></token>

    <xml name="seed">
        <param argument="--seed" type="integer" value="0" min="0" max="2147483647" label="Seed for random choices"/>
    </xml>

    <!-- In full, because Galaxy would look a bare DOI up over the network. -->
    <xml name="cite_syscall">
        <citation type="bibtex">@article{syscall,
            author = {Meacham, Frazer and others},
            title = {Identification and correction of systematic error in high-throughput sequence data},
            journal = {BMC Bioinformatics}, year = {2011}, volume = {12}, pages = {451},
            doi = {10.1186/1471-2105-12-451}
        }</citation>
    </xml>
    <xml name="cite_rolexa">
        <citation type="bibtex">@article{rolexa,
            author = {Rougemont, Jacques and others},
            title = {Probabilistic base calling of {Solexa} sequencing data},
            journal = {BMC Bioinformatics}, year = {2008}, volume = {9}, pages = {431},
            doi = {10.1186/1471-2105-9-431}
        }</citation>
    </xml>
    <xml name="cite_ibis">
        <citation type="bibtex">@article{ibis,
            author = {Kircher, Martin and Stenzel, Udo and Kelso, Janet},
            title = {Improved base calling for the {Illumina Genome Analyzer} using machine learning strategies},
            journal = {Genome Biology}, year = {2009}, volume = {10}, pages = {R83},
            doi = {10.1186/gb-2009-10-8-r83}
        }</citation>
    </xml>

    <xml name="test_reference" token_fasta="ref.fa">
        <conditional name="reference">
            <param name="source" value="history"/>
            <param name="fasta" value="@FASTA@" ftype="fasta"/>
        </conditional>
    </xml>
    <xml name="test_cached_reference">
        <conditional name="reference">
            <param name="source" value="cached"/>
            <param name="genome" value="simulated"/>
        </conditional>
    </xml>
    <xml name="test_no_reference">
        <conditional name="reference">
            <param name="source" value="none"/>
        </conditional>
    </xml>
</macros>
