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
        <stdio>
            <regex match="(?m)^@COMMAND@: error: (.*?)( \(see \S+ --help\))?$" source="stderr" level="fatal" description="\1"/>
        </stdio>
        <version_command>@COMMAND@ --version</version_command>
    </xml>
    <!-- A tool reads its form's labels, so that its messages name fields and not options. -->
    <xml name="advice" tokens="wrapper">
        <environment_variables>
            <environment_variable name="MISCALL_GALAXY_FORM">$__tool_directory__/@WRAPPER@.xml</environment_variable>
        </environment_variables>
    </xml>

    <!-- A command stands between these two tokens, and gives each input as $named($dataset). That
         is a link with the dataset's name, which the tools then use in messages and for samples. -->
    <token name="@BEGIN@"><![CDATA[
#import re
#import shlex
#set global $links = {}
#def link($path, $name, $suffix, $indexes)
    #set $name = re.sub(r'[^\w .,:()+=-]', '_', str($name)).encode()[:200].decode(errors='ignore')
    #if not re.search(r'(?i)\.(bam|cram|sam|f(ast|n)?a|f(ast)?q|[vb]cf|bed|[tc]sv|txt|npz|json|tar|zip|gz)\Z', $name)
        #set $name += '.' + $suffix
    #end if
    #if $links.get($name, str($path)) != str($path)
        #set $name = 'input_%d/%s' % (len($links), $name)
    #elif re.match(r'-|[\w+.-]+:', $name)
        ## It would pass for an option or an address.
        #set $name = './' + $name
    #end if
    #silent $links.update({$name: str($path)})
    #for $ending, $index in $indexes
        #silent $links.update({$name + $ending: str($index)})
    #end for
    #return shlex.quote($name)
#end def
#def named($dataset, $name=None)
    #if not $dataset
        ## The tool then says which field is empty.
        #return "''"
    #end if
    #set $indexes = []
    #if $dataset.is_of_type('bam')
        #set $indexes = [('.bai', $dataset.metadata.bam_index)]
    #elif $dataset.is_of_type('cram') and $dataset.metadata.cram_index
        #set $indexes = [('.crai', $dataset.metadata.cram_index)]
    #end if
    #return $link($dataset, $name or $dataset.element_identifier, $dataset.ext.replace('unsorted.', ''), $indexes)
#end def
#def name_in_collection($dataset)
    #return str(getattr($dataset, '_element_identifier') or '')
#end def
#def label_from_collection($dataset)
    #if $name_in_collection($dataset)
        --label=${shlex.quote($name_in_collection($dataset))}
    #end if
#end def
#def name_columns($beds)
    ## They depend on the options, so Galaxy gets them from each BED's header.
    #set $entries = ', '.join(['"%s": {"metadata": {"column_names": ["%%s"]}}' % name for name in $beds])
    && printf '{$entries}'
    #for $name in $beds
        "\$(grep -m 1 '^.chrom' '$getVar($name)' | cut -c 2- | sed 's/[[:blank:]]/","/g')"
    #end for
    > galaxy.json
#end def
#def tool_command
    ]]></token>
    <token name="@END@"><![CDATA[
#end def
#set $text = $tool_command()
mkdir outputs &&
#for $name, $path in $links.items()
    #if '/' in $name
        mkdir -p ${shlex.quote($name.split('/')[0])} &&
    #end if
    ln -s ${shlex.quote($path)} ${shlex.quote($name)} &&
#end for
$text
    ]]></token>

    <!-- A form starts with the newest dataset that fits. To Galaxy, a VCF, a BED and even a FASTA
         file fit "tabular", and a report fits "txt", so such a field lists its exact types. An
         uploaded table with numbers in its second and third columns is taken for "interval". -->
    <xml name="only_tables">
        <options options_filter_attribute="ext">
            <filter type="add_value" value="tabular"/>
            <filter type="add_value" value="txt"/>
            <filter type="add_value" value="interval"/>
            <yield/>
        </options>
    </xml>
    <!-- Galaxy takes an uploaded BED with further columns for "interval", and would drop them in
         converting it to "bed". -->
    <xml name="in_bed_order">
        <validator type="expression" message="The columns are not in the order of BED. Convert the dataset to BED (pencil icon, Datatypes)">value.ext != 'interval' or [value.metadata.chromCol, value.metadata.startCol, value.metadata.endCol, value.metadata.strandCol or 6] == [1, 2, 3, 6]</validator>
    </xml>
    <!-- A form would start with the newest JSON, such as a summary, but not in an optional field. -->
    <xml name="saved_model" tokens="argument,label,help">
        <param argument="@ARGUMENT@" type="data" format="json" optional="true" label="@LABEL@" help="Choose one. @HELP@"/>
    </xml>
    <xml name="error_sites" tokens="argument,label,help">
        <param argument="@ARGUMENT@" type="data" format="bed,interval" optional="true" label="@LABEL@" help="@HELP@">
            <expand macro="in_bed_order"/>
        </param>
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
    --reference $named($reference.fasta)
#elif $reference.source == 'cached'
    #set $genome = str($reference.genome.fields.path)
    --reference $link($genome, $reference.genome, 'fa', [('.fai', $genome + '.fai'), ('.gzi', $genome + '.gzi')])
#end if
    ]]></token>

    <token name="@FASTQ_TYPES@">fastqsanger,fastqsanger.gz,fastqillumina,fastqillumina.gz,fastqsolexa,fastqsolexa.gz</token>
    <token name="@QUALITY_SCALE@"><![CDATA[
#if $reads.ext.startswith('fastqillumina')
    --quality-scale phred64
#elif $reads.ext.startswith('fastqsolexa')
    --quality-scale solexa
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
        <!-- Galaxy preselects nothing in a form's first field if that field lists its types. -->
        <param name="first_field" type="hidden" value="unused"/>
        <param name="intensities" type="data" format="tabular,txt,tar,tar.gz,zip,binary" multiple="true" label="Intensities" help="@HELP@">
            <expand macro="only_tables">
                <filter type="add_value" value="tar"/>
                <filter type="add_value" value="tar.gz"/>
                <filter type="add_value" value="zip"/>
                <filter type="add_value" value="binary"/>
            </expand>
        </param>
        <section name="layout" title="Lanes, tiles and reads" expanded="false">
            <param argument="--read-structure" type="text" optional="true" label="Read structure" help="Cycles of each read (T) and index read (B), as in 76T8B76T. If empty: as RunInfo.xml says, or else one read">
                <validator type="regex" message="Expected one or two reads (T) and any index reads (B), as in 76T8B76T">(?i)(([1-9][0-9]{0,5}B){0,2}[1-9][0-9]{0,5}T([1-9][0-9]{0,5}B){0,2}([1-9][0-9]{0,5}T)?([1-9][0-9]{0,5}B){0,2})?$</validator>
            </param>
            <expand macro="number_list" argument="--lanes" label="Read only these lanes" example="1,3"/>
            <expand macro="number_list" argument="--tiles" label="Read only these tiles" example="1101-1108"/>
            <param argument="--passed-only" type="boolean" truevalue="--passed-only" falsevalue="" label="Leave out clusters that failed the instrument's filter"/>
            <param argument="--positions" type="data" format="tabular,txt,binary" optional="true" label="Cluster positions" help="For one tile given as CIF or IPAR text: its _pos.txt, locs or clocs file"/>
            <param name="pass_flags" argument="--filter" type="data" format="binary" optional="true" label="Pass flags" help="For one tile: its .filter file"/>
        </section>
    </xml>
    <xml name="number_list" tokens="argument,label,example">
        <param argument="@ARGUMENT@" type="text" optional="true" label="@LABEL@" help="As in @EXAMPLE@. If empty: all">
            <validator type="regex" message="Expected numbers, as in @EXAMPLE@">( *[0-9]{1,9}( *- *[0-9]{1,9})? *(,(?=.*[0-9])|$))*$</validator>
        </param>
    </xml>
    <token name="@INTENSITIES@"><![CDATA[
#for $dataset in $intensities
    $named($dataset)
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
    --positions $named($layout.positions)
#end if
#if $layout.pass_flags
    --filter $named($layout.pass_flags)
#end if
    ]]></token>

    <xml name="read_filter" token_title="Read filter">
        <section name="read_filter" title="@TITLE@" expanded="false">
            <param argument="--min-mapq" type="integer" value="20" min="0" max="255" label="Lowest mapping quality"/>
            <param argument="--min-baseq" type="integer" value="0" min="0" max="255" label="Lowest base quality" help="Most wrong base calls have a low quality, so raising this hides them"/>
            <param argument="--keep-duplicates" type="boolean" truevalue="--keep-duplicates" falsevalue="" label="Also use reads marked as duplicates"/>
        </section>
    </xml>
    <xml name="primers">
        <param argument="--primers" type="data" format="bed,interval,tabular" optional="true" label="Amplicon primers" help="For amplicon reads: the BED file of ARTIC or iVar. The bases under a read's own primers are then skipped"/>
    </xml>
    <token name="@READ_FILTER@"><![CDATA[
--min-mapq $read_filter.min_mapq
--min-baseq $read_filter.min_baseq
$read_filter.keep_duplicates
#if $primers
    --primers $named($primers)
#end if
    ]]></token>

    <xml name="extras">
        <param name="extras" type="select" multiple="true" optional="true" display="checkboxes" label="Further outputs">
            <option value="verdict" selected="true">Verdict and main plot (a picture that any Galaxy shows)</option>
            <option value="report" selected="true">Full report (HTML)</option>
            <yield/>
            <option value="summary">Summary of all figures (JSON)</option>
            <option value="multiqc">Statistics for MultiQC (a table for its Custom Content)</option>
        </param>
    </xml>
    <xml name="extra" tokens="name,format,label">
        <data name="@NAME@" format="@FORMAT@" label="${tool.name} on ${on_string}: @LABEL@">
            <filter>extras and '@NAME@' in extras</filter>
            <yield/>
        </data>
    </xml>
    <!-- These come first, so that a tool's main output is the newest, which the next form starts with. -->
    <xml name="common_outputs">
        <expand macro="extra" name="summary" format="json" label="summary"/>
        <data name="multiqc" format="tabular" from_work_dir="outputs/multiqc.tsv" label="${tool.name} on ${on_string}: MultiQC table">
            <filter>extras and 'multiqc' in extras</filter>
        </data>
        <expand macro="extra" name="report" format="html" label="full report"/>
        <expand macro="extra" name="verdict" format="png" label="verdict"/>
    </xml>
    <xml name="columns" tokens="names">
        <actions>
            <action name="column_names" type="metadata" default="@NAMES@"/>
        </actions>
    </xml>
    <!-- Each further output is named after the option that writes it. -->
    <token name="@COMMON_OPTIONS@"><![CDATA[
#for $extra in $extras or []
    #if $extra == 'multiqc'
        --multiqc outputs/multiqc.tsv
    #else
        --${str($extra).replace('_', '-')} '$getVar(str($extra))'
    #end if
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
