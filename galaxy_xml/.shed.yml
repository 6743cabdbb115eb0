# miscall has no public address or Tool Shed account yet. The owner and both URLs are placeholders
# until the first release; see docs/release.md.
name: miscall
owner: miscall
description: Find, explain and correct Illumina sequencing errors
long_description: |
  Six tools that find the sites where an Illumina instrument errs, draw their motif, remove them
  from variant calls, recalibrate base qualities with no list of known variants, and call bases
  from raw intensities.
homepage_url: https://example.org/miscall
remote_repository_url: https://example.org/miscall/galaxy_xml
type: unrestricted
categories:
  - Sequence Analysis
  - Variant Analysis
# test-data is a link, which the Tool Shed's archive would leave out.
include:
  - "**"
  - source: ../test-data/**
    strip_components: 1
auto_tool_repositories:
  name_template: "{{ tool_id }}"
  description_template: "{{ tool_name }} from the miscall suite"
suite:
  name: suite_miscall
  description: Find, explain and correct Illumina sequencing errors
