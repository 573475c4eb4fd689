" Highlighting for lowerdeck's .rules files.
if exists("b:current_syntax") | finish | endif

syntax match Keyword /\v^\s*(action|const|enum|expand|feature|fold|format|include|instruction|intrinsic|meaning|op|primitive|processor|promote|recipe|registers|reject|rewrite|routine|select|set|setting|space|table|text|type)\s@=/
syntax keyword Statement else for if in is let loop match next until when where
syntax keyword StorageClass always_folds any_space commutative convergent halve imm immediate lanewise no_immediates
syntax keyword StorageClass pure reads split total writes Expand Legal Promote Reject Split
syntax match Type /\v\.@<!<(i\d+|b?f16|f32|f64|f128|void|ptr|int|float|scalar|vector|legal|packed|promoted|halved)>/
syntax match Number /\v<(0x[0-9A-Fa-f_]+|\d[0-9_]*(\.\d+)?)>/
syntax match Comment /#.*/
syntax region lowerdeckString start=/"/ skip=/\\./ end=/"/ oneline contains=lowerdeckOperand,lowerdeckHole
syntax match lowerdeckOperand /\v\\@<!\$\w+(\.\d+)?/ contained
syntax region lowerdeckHole matchgroup=Special start=/\v\\@<!\{([$ _%"]|\\n)@!/ end=/}/ oneline contained contains=lowerdeckString,lowerdeckBraces
syntax region lowerdeckBraces matchgroup=Special start=/{/ end=/}/ oneline contained transparent
highlight default link lowerdeckString String
highlight default link lowerdeckOperand Identifier
highlight default link lowerdeckHole Special

setlocal commentstring=#\ %s
let b:current_syntax = "lowerdeck"
