<tool id="miscall_vcf_regions" name="VCF by region" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>splits a VCF into a collection, or joins one</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="edam" operation="operation_3359"/>
    <requirements>
        <requirement type="package" version="5.3.1">gawk</requirement>
    </requirements>
    <command detect_errors="exit_code"><![CDATA[
#if $task.kind == 'split'
    #if $task.calls.is_of_type('vcf_bgzip')
        gzip -cd '$task.calls' > calls.vcf &&
    #else
        ln -s '$task.calls' calls.vcf &&
    #end if
    mkdir regions &&
    awk -v wanted=$task.count -v header='$header' -f '$split' calls.vcf calls.vcf
#else
    awk 'FNR == NR || !/^\#/'
    #for $dataset in $task.parts
        '$dataset'
    #end for
    > '$joined'
#end if
    ]]></command>
    <configfiles>
        <!-- The first pass keeps the header and counts the records; the second deals them out. -->
        <configfile name="split"><![CDATA[#raw
function start(number) {
    if (file) close(file)
    file = sprintf("regions/region%04d", number)
    printf "%s", head > file
}
FNR == NR { if (/^#/) head = head $0 "\n"; else if (NF) records++; next }
!/^#/ && NF {
    if (dealt++ * wanted >= made * records) start(++made)
    print > file
}
END {
    if (!made) start(1)
    printf "%s", head > header
}
#end raw]]></configfile>
    </configfiles>
    <inputs>
        <conditional name="task">
            <param name="kind" type="select" label="What to do">
                <option value="split" selected="true">Split a VCF into regions with equally many records</option>
                <option value="join">Join the regions again</option>
            </param>
            <when value="split">
                <param name="calls" type="data" format="vcf,vcf_bgzip" label="Variants"/>
                <param name="count" type="integer" value="10" min="1" max="1000" label="Number of regions"/>
            </when>
            <when value="join">
                <param name="parts" type="data" format="vcf" multiple="true" label="The regions of one VCF, in order"/>
            </when>
        </conditional>
    </inputs>
    <outputs>
        <data name="header" format="vcf" label="${tool.name} on ${on_string}: header alone">
            <filter>task['kind'] == 'split'</filter>
        </data>
        <collection name="regions" type="list" label="${tool.name} on ${on_string}: regions">
            <discover_datasets pattern="__designation__" directory="regions" format="vcf"/>
            <filter>task['kind'] == 'split'</filter>
        </collection>
        <data name="joined" format="vcf" label="${tool.name} on ${on_string}: joined variants">
            <filter>task['kind'] == 'join'</filter>
        </data>
    </outputs>
    <tests>
        <!-- The classify-by-region workflow's test covers joining. -->
        <test expect_num_outputs="2">
            <conditional name="task">
                <param name="calls" value="calls.vcf" ftype="vcf"/>
                <param name="count" value="3"/>
            </conditional>
            <output_collection name="regions" type="list" count="3">
                <element name="region0003" ftype="vcf">
                    <assert_contents>
                        <has_text text="#CHROM" n="1"/>
                        <has_line_matching expression="chr2\t.*" n="64"/>
                    </assert_contents>
                </element>
            </output_collection>
        </test>
    </tests>
    <help><![CDATA[
**When to use it**

To spread a large VCF over many jobs of **syscall-classify**, as the workflow *classify-by-region* does.

*Splitting* puts each record into exactly one region, and gives each region the whole header. The
*header alone* lets syscall-classify learn a model without judging anything.

*Joining* keeps the first region's header and every record, in order. Use it only on regions that were
split from one VCF, since it doesn't compare their samples.
    ]]></help>
    <citations>
        <expand macro="cite_syscall"/>
    </citations>
</tool>
