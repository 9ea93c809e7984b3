" Traces the page faults of the programs that Vim starts. The work is in autoload/ptrace.vim.
if exists('g:loaded_ptrace')
  finish
endif
let g:loaded_ptrace = 1

command! -bar -nargs=* PtraceOn call ptrace#on([<f-args>])
command! -bar -nargs=0 PtraceOff call ptrace#off()
command! -bar -nargs=* PtraceAppend call ptrace#append([<f-args>])
