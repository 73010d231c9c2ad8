[(this) (namespace_identifier) (auto)] @word
[(qualified_identifier) (nested_namespace_specifier)] @path
[(reference_declarator) (template_function) (template_method)] @through
[(template_declaration)] @wrapper

(for_range_loop) @scope
(using_declaration) @import
(namespace_definition name: (_) @name) @module
(class_specifier name: (_) @name body: (_)) @class
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
(alias_declaration name: (_) @name type: (_) @type) @alias
(field_declaration type: (_) @result declarator: [
  (function_declarator declarator: [(field_identifier) (operator_name)] @name)
  (_ (function_declarator declarator: [(field_identifier) (operator_name)] @name))]) @function
(declaration !type declarator: (function_declarator declarator: (_) @name)) @function
(lambda_expression) @function
(optional_parameter_declaration type: (_) @type @optional declarator: (_)? @name) @parameter
(variadic_parameter_declaration) @rest @parameter
(for_range_loop type: (_) @type declarator: (_) @name @bind right: (_) @value @each)
(field_declaration type: (_) @type declarator: (reference_declarator (field_identifier) @name @bind))

(new_expression type: (_) @callee arguments: (_)? @arguments) @new
(declaration type: (_) @callee declarator: (init_declarator value: (argument_list) @arguments) @new)
(qualified_identifier name: (template_type name: (_) @of arguments: (_) @arguments)) @apply
(template_type name: (_) @of arguments: (_) @arguments) @apply
