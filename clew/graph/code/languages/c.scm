[(identifier) (type_identifier) (field_identifier) (primitive_type)] @word
[(parenthesized_expression) (pointer_expression) (pointer_declarator) (array_declarator) (init_declarator)] @through
[(parenthesized_declarator) (type_descriptor)] @through
[(type_definition) (declaration)] @wrapper
[(string_literal) (number_literal) (char_literal)] @literal

[(compound_statement) (for_statement)] @scope
(preproc_include) @import

(struct_specifier name: (_) @name body: (_)) @class
(union_specifier name: (_) @name body: (_)) @class
(enum_specifier name: (_) @name body: (_)) @named
(struct_specifier !name body: (_)) @shape
(union_specifier !name body: (_)) @shape
(type_definition
  type: (_) @type
  declarator: [(type_identifier) @name (pointer_declarator declarator: (type_identifier) @name)
               (function_declarator declarator: (_ (pointer_declarator declarator: (type_identifier) @name)))]) @alias

; A function is whatever holds a function's declarator, under at most two pointers.
(function_definition type: (_)? @result declarator: [
  (function_declarator declarator: (_) @name)
  (_ (function_declarator declarator: (_) @name))
  (_ (_ (function_declarator declarator: (_) @name)))]) @function
(declaration type: (_) @result declarator: [
  (function_declarator declarator: (identifier) @name)
  (_ (function_declarator declarator: (identifier) @name))
  (_ (_ (function_declarator declarator: (identifier) @name)))]) @function @declared
(function_definition (storage_class_specifier) @private (#eq? @private "static")) @function
(declaration (storage_class_specifier) @private declarator: [(function_declarator) (_ (function_declarator))]
  (#eq? @private "static")) @function @declared
(preproc_function_def name: (_) @name @private) @function
(preproc_params (identifier) @name @parameter)
(parameter_declaration type: (_) @type declarator: (_)? @name) @parameter
([(parameter_list) (preproc_params)] @rest @parameter (#match? @rest "[.]{3} *[)]$"))

(preproc_def name: (_) @name @early value: (_)) @bind
(declaration type: (_) @type declarator: (init_declarator declarator: (_) @name value: (_) @value) @bind)
(declaration type: (_) @type declarator: [(identifier) (pointer_declarator) (array_declarator)] @name @bind)
(field_declaration type: (_) @type declarator: [(field_identifier) (pointer_declarator)] @name @bind)

(call_expression function: (_) @callee arguments: (_) @arguments) @call
(field_expression argument: (_) @of field: (_) @name) @member
(subscript_expression argument: (_) @value) @either
(cast_expression type: (_) @type) @cast
(struct_specifier name: (_) @value !body) @either
