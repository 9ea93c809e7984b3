let s:buffer = -1
let s:trace = ''

function! s:complain(text) abort
  echohl ErrorMsg
  for l:line in split(a:text, "\n")
    echomsg l:line
  endfor
  echohl None
endfunction

" Returns the lines of output, or v:null on failure. A job needs no shell, so Vim is the process
" whose children are traced.
function! s:run(arguments) abort
  let l:program = get(g:, 'ptrace_program', 'ptrace')
  if !executable(l:program)
    call s:complain('cannot find the program ' . l:program)
    return v:null
  endif
  let [l:output, l:messages] = [tempname(), tempname()]
  try
    let l:job = job_start([l:program] + a:arguments, {'in_io': 'null', 'stoponexit': '',
          \ 'out_io': 'file', 'out_name': l:output, 'err_io': 'file', 'err_name': l:messages})
    while job_status(l:job) ==# 'run'
      sleep 5m
    endwhile
    if job_info(l:job).exitval != 0
      call s:complain(join(readfile(l:messages), "\n"))
      return v:null
    endif
    for l:line in readfile(l:messages)
      echomsg l:line
    endfor
    return readfile(l:output)
  finally
    call delete(l:output)
    call delete(l:messages)
  endtry
endfunction

function! ptrace#on(options) abort
  let l:trace = fnamemodify('ptrace.data', ':p')
  let l:options = empty(a:options) ? get(g:, 'ptrace_on_options', []) : a:options
  if s:run(['on'] + l:options + ['-o', l:trace]) isnot v:null
    let s:trace = l:trace
  endif
endfunction

function! ptrace#off() abort
  call s:run(['off'])
endfunction

function! s:show_buffer() abort
  if bufloaded(s:buffer)
    execute bufwinnr(s:buffer) > 0 ? bufwinnr(s:buffer) . 'wincmd w' : 'sbuffer ' . s:buffer
    return
  endif
  new PAGE\ TRACE
  " Names in a trace come from the traced program, so they must never act as a modeline.
  setlocal buftype=nofile bufhidden=hide noswapfile nomodeline nowrap
  nnoremap <buffer> <silent> <CR> :call ptrace#jump()<CR>
  let s:buffer = bufnr()
endfunction

function! ptrace#append(options) abort
  let l:options = empty(a:options) ? get(g:, 'ptrace_print_options', ['-n', '1000']) : a:options
  let l:trace = empty(s:trace) ? 'ptrace.data' : s:trace
  let l:listing = s:run(['print', '--lines', '-i', l:trace] + l:options)
  if l:listing is v:null
    return
  endif
  call s:show_buffer()
  if getline(1, 2) != ['']
    call append('$', ["\f", ''])
  endif
  let l:first = line('$')
  call setline(l:first, l:listing)
  call cursor(l:first, 1)
endfunction

" Opens the source of the record under the cursor, in the window that was used before.
function! ptrace#jump() abort
  let l:place = matchlist(getline('.'), '^.*  \(.\+\):\(\d\+\)$')
  if empty(l:place) || !filereadable(l:place[1])
    call s:complain('this record has no source file here')
    return
  endif
  let l:source = bufadd(l:place[1])
  execute winnr('#') > 0 && winnr('#') != winnr() ? 'wincmd p' : 'split'
  execute 'hide buffer' l:source
  setlocal buflisted
  call cursor(str2nr(l:place[2]), 1)
endfunction
