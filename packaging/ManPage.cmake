# The man page is the program's own help, so that the two cannot disagree.

# Sets `result` to the help as roff: headings become subsections, and two-column rows tagged
# paragraphs.
function(help_as_roff result)
  execute_process(COMMAND ${ARGN} --help OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\\" "\\e" text "\n${text}")
  string(REGEX REPLACE "\n([.'])" "\n\\\\&\\1" text "${text}")
  string(REGEX REPLACE "\n      +" "  " text "${text}")
  string(REGEX REPLACE "\n  (([^ \n]+ )*[^ \n]+)  +" "\n.TP\n\\\\fB\\1\\\\fR\n" text "${text}")
  string(REGEX REPLACE "\n  ([^\n]+)" "\n.TP\n\\\\fB\\1\\\\fR" text "${text}")
  string(REGEX REPLACE "\nUsage: ([^\n]+)" "\n.PP\n\\\\fB\\1\\\\fR" text "${text}")
  string(REGEX REPLACE "\n\n([^\n]+):\n" "\n.SS \\1\n" text "${text}")
  string(REGEX REPLACE "\n\n+" "\n.PP\n" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  string(STRIP "${text}" text)
  set(${result} "${text}\n" PARENT_SCOPE)
endfunction()

function(write_man_page program file)
  execute_process(COMMAND "${program}" --version OUTPUT_VARIABLE version
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  help_as_roff(overview "${program}")
  string(REGEX REPLACE "^(.*)\n\\.PP\n(\\\\fBwarpstep VERB [^\n]+)(.*)\\.PP\n(The exit status)"
         ".SH SYNOPSIS\n\\2\n.SH DESCRIPTION\n\\1\\3.SH EXIT STATUS\n\\4" overview "${overview}")
  set(page ".TH WARPSTEP 1 \"\" \"${version}\"\n.SH NAME\n")
  string(APPEND page "warpstep \\- run, check and debug CUDA programs with no GPU\n"
                     "${overview}")
  string(REGEX MATCHALL "\\\\fB[a-z]+\\\\fR" verbs "${overview}")
  foreach(verb ${verbs})
    string(REGEX REPLACE "\\\\f[BR]" "" verb "${verb}")
    help_as_roff(help "${program}" ${verb})
    # The overview has said what a target is.
    string(REGEX REPLACE "\\.SS A target is.*" "" help "${help}")
    string(TOUPPER "${verb}" heading)
    string(APPEND page ".SH WARPSTEP ${heading}\n${help}")
  endforeach()
  string(APPEND page ".SH SEE ALSO\n.BR gdb (1),\nand the manual in share/doc/warpstep/docs.\n")
  file(WRITE "${file}" "${page}")
endfunction()
